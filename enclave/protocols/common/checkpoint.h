// Stores a snapshot in the background whenever the log on disk has grown long or the disk key
// has changed, so that the older files can go.
#pragma once

#include "enclave/protocols/common/core.h"

namespace stampede {

class Checkpoint {
 public:
  explicit Checkpoint(Core& core) : core_(core) {}

  void request() { requested_ = true; }
  bool owes_snapshot() const { return requested_ || (running_ && running_->requested); }
  // A replica that is catching up may need the disk for a peer's snapshot, so it starts none.
  void step(bool catching_up);

 private:
  struct Running {
    std::unique_ptr<SnapshotSource> source;  // Null once all of it is written.
    WriteMark last_write;
    Cut cut;
    uint64_t number;
    bool requested;
  };

  void begin(SealedLog& disk);
  void write(SealedLog& disk, Running& running);

  Core& core_;
  bool requested_ = false;
  Micros not_before_ = 0;
  std::pair<Slot, ViewNumber> stored_state_;  // The log's end and the promise at the last start.
  std::optional<Running> running_;
  Bytes chunk_;
};

}  // namespace stampede
