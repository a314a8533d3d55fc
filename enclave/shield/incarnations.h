// The members, and the newest incarnation of each that this replica knows of. Those only rise.
#pragma once

#include "enclave/shield/member_set.h"
#include "enclave/wire/peer_messages.h"

namespace stampede {

class Incarnations {
 public:
  // Any id up to `last` that is not among `members` has left for good.
  Incarnations(const Table& members, ReplicaId last) { enrol(members, last); }

  const Table& table() const { return table_; }
  MemberSet present() const { return present_; }
  // A member keeps its place for as long as it is one.
  const Member& operator[](MemberIndex index) const { return places_[index]; }
  std::optional<MemberIndex> index_of(ReplicaId id) const;
  MemberSet set_of(const std::vector<ReplicaId>& ids) const;

  // A peer may know of a newcomer before the control plane's word of it comes.
  void learn(const Member& member);
  void learn(const Table& table) {
    for (const Member& member : table) learn(member);
  }
  // Whether `table` has the same incarnation as this one of each replica in it that has not left.
  bool agrees_with(const Table& table) const;

  // The control plane's word. False, with nothing changed, if there are too few free places.
  bool enrol(const Table& members, ReplicaId last);
  // Frees the places of those that have left. No state that is kept by MemberIndex may survive it.
  void reclaim() { taken_ = present_; }

 private:
  void add(const Member& member);
  void list();

  std::array<Member, kMaxPlaces> places_{};
  MemberSet present_ = 0;
  MemberSet taken_ = 0;
  ReplicaId last_{};
  Table table_;
};

}  // namespace stampede
