// The governing state: the limited clients' grants, and the control plane's memo and era. It is
// replicated beside the table of answered requests, and only the control plane's operations reach
// it.
#pragma once

#include <memory>

#include "enclave/fifo.h"
#include "enclave/wire/governance.h"

namespace stampede {

struct Grant;

class Governance {
 public:
  Governance();

  // Both append a governing::Result. A query takes only a read.
  void query(ByteView operation, Bytes& result) const;
  void apply(ByteView operation, Bytes& result);

  // Null if the client has none. Valid until the next apply() or undo_to().
  const Grant* grant_of(ClientId client) const;

  enum class Version : uint64_t {};
  Version version() const { return Version{committed_ + undo_.size()}; }
  void undo_to(Version version);
  void commit_to(Version version);

  // One chunk: a governing::State.
  Bytes snapshot() const { return encode(view()); }
  bool restore(ByteView chunk);

 private:
  struct Contents;
  struct Held {
    uint64_t era = 0;
    uint64_t version = 0;
    std::shared_ptr<const Contents> contents;  // Shared, so that undo copies no memo.
  };

  static governing::Error load(const governing::State& state, Held& loaded);
  governing::State view() const;
  governing::Error claim(const governing::Operation& operation, Held& next) const;
  governing::Error write(const governing::State& state, Held& next) const;
  void answer(governing::Error error, bool whole, Bytes& result) const;

  Held held_;
  Fifo<Held> undo_;  // The state before each version that is not committed.
  uint64_t committed_ = 0;
};

}  // namespace stampede
