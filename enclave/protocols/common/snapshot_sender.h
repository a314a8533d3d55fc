// Cuts one snapshot into pieces as a peer asks for them, holding only those that it may yet need.
#pragma once

#include "enclave/protocols/common/core.h"

namespace stampede {

// A receiver asks for no piece further than this past the last one that it is done with.
constexpr size_t kSnapshotWindowPieces = 1024;

class SnapshotSender {
 public:
  explicit SnapshotSender(Core& core);

  Slot slot() const { return slot_; }
  void send(MemberIndex to, const SnapshotPull& pull);

 private:
  void produce(uint64_t through_byte);

  Core& core_;
  std::unique_ptr<SnapshotSource> source_;  // Null once all of it is in `stream_`.
  const Slot slot_;
  const size_t piece_bytes_;
  uint64_t dropped_bytes_ = 0;
  Bytes stream_;  // What follows the dropped bytes.
  Bytes chunk_;
};

}  // namespace stampede
