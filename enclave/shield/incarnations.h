// The newest incarnation of each replica that this one knows of. It only rises.
#pragma once

#include "enclave/wire/peer_messages.h"

namespace stampede {

// A replica's place in the table.
using MemberIndex = size_t;

class Incarnations {
 public:
  explicit Incarnations(Table table) : table_(std::move(table)) {}

  const Table& table() const { return table_; }
  size_t size() const { return table_.size(); }
  const Member& operator[](MemberIndex index) const { return table_[index]; }

  std::optional<MemberIndex> index_of(ReplicaId id) const {
    for (MemberIndex index = 0; index < table_.size(); ++index) {
      if (table_[index].id == id) return index;
    }
    return std::nullopt;
  }

  void learn(const Member& member) {
    if (const auto index = index_of(member.id)) {
      table_[*index].incarnation = std::max(table_[*index].incarnation, member.incarnation);
    }
  }
  void learn(const Table& table) {
    for (const Member& member : table) learn(member);
  }

 private:
  Table table_;
};

}  // namespace stampede
