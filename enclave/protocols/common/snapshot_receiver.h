// Pulls one snapshot from a peer into a new service, and onto the disk. The replica's own state
// stays as it is, since its promises rest on it.
#pragma once

#include "enclave/protocols/common/snapshot_sender.h"
#include "enclave/protocols/window.h"

namespace stampede {

class SnapshotReceiver {
 public:
  enum class Progress : uint8_t { kRunning, kDone, kFailed };

  SnapshotReceiver(Core& core, const ViewNumber& view, MemberIndex source);
  ~SnapshotReceiver();

  // True if the piece was new.
  bool on_piece(const SnapshotPiece& piece);
  Progress step();

  const SnapshotLoader& loader() const { return loader_; }
  uint64_t bytes() const { return bytes_; }

 private:
  bool load_next_chunk();
  bool gather(size_t size);
  void store_own_machine();
  void pull();

  Core& core_;
  const ViewNumber view_;
  const MemberIndex source_;
  const uint64_t transfer_;  // Also this replica's number for the snapshot on its disk.
  SnapshotLoader loader_;
  std::unique_ptr<SnapshotReader>
      own_machine_;  // While it goes to the disk behind the peer's chunks.
  Window window_{0, kSnapshotWindowPieces};
  Bytes stream_;
  uint64_t bytes_ = 0;
  Micros pulled_at_ = 0;
  bool loaded_ = false;
  bool failed_ = false;
};

}  // namespace stampede
