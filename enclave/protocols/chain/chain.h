// Chain replication, reconfigured by the control plane.
//
// Writes enter at the head and pass down the chain. The tail commits and answers them, and it
// answers the reads. Replicas outside the chain trail behind the tail, so that they can join it.
//
// The control plane names the chain, but it hears only what hosts tell it. So safety rests on the
// replicas: a chain is at least a commit quorum, its head starts a term for it, and before a read
// the tail has a quorum confirm that term. A tail that was cut off thus answers nothing.
#pragma once

#include "enclave/protocols/protocol.h"

namespace stampede::chain {

enum Type : uint8_t { kPass = kFirstBuiltInType + 4, kDown, kUp };

// It leaves before the sender's disk has it, so that all disks of the chain write at once.
struct Pass {
  static constexpr auto kType = kPass;
  Term term;
  Slot slot{};
  ByteView record;
  STAMPEDE_FIELDS(term, slot, record)
};

// All only rise within a term.
struct Progress : Ordered<Progress> {
  Slot end{};
  std::optional<Slot> stored;  // By the sender and all before it.
  std::optional<Slot> commit;  // From the tail.
  STAMPEDE_FIELDS(end, stored, commit)
};

// To a successor, until it has answered.
struct Down {
  static constexpr auto kType = kDown;
  Term term;
  Progress progress;
  Micros sent_at = 0;
  STAMPEDE_FIELDS(term, progress, sent_at)
};

// To the predecessor: the answer to a Down, or news of a commit.
struct Up {
  static constexpr auto kType = kUp;
  Term term;
  Progress heard;
  std::optional<Slot> commit;  // Nothing until the whole chain has stored the term.
  Micros echo = 0;
  STAMPEDE_FIELDS(term, heard, commit, echo)
};

using Messages = MessageSet<Pass, Down, Up>;

ProtocolKind kind();

}  // namespace stampede::chain
