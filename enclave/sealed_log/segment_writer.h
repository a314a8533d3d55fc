// Writes the chain of segments, with group commit.
//
// One frame is under way at a time, and every write is a sync. So the disk holds a prefix of the
// log and at most one torn frame, and a failed sync can have lost only the frame that is still in
// memory: the retry writes the same bytes again.
#pragma once

#include "enclave/sealed_log/disk_port.h"
#include "enclave/sealed_log/frame_writer.h"
#include "enclave/sealed_log/recovery.h"

namespace stampede::sealed {

class SegmentWriter {
 public:
  // Continues `recovered` in a new segment, which is first written when it has a record.
  SegmentWriter(DiskPort& port, const StoredState& recovered, FileHeader header);

  FrameWriter& frames() { return frames_; }
  // The current segment must not be fresh.
  void start_segment(FileHeader header);
  // Moves the base, in a fresh segment. Returns the files that the new state does not need.
  std::vector<FileId> rebase(const Base& base);

  void sync(Ticket ticket) { wanted_ = std::max(wanted_, ticket); }
  void collect();
  void submit();

  Ticket last() const { return Ticket{frames_.records()}; }
  Ticket durable() const { return durable_; }
  DiskError error() const { return call_.error(); }
  // Of the segments from the base on.
  uint64_t bytes() const { return position() - starts_.begin()->second; }

 private:
  uint64_t position() const { return recovered_bytes_ + frames_.total_bytes(); }

  DiskPort& port_;
  FrameWriter frames_;
  DiskCall call_;
  std::map<FileId, uint64_t> starts_;  // The position of each segment from the base on.
  uint64_t recovered_bytes_ = 0;
  Ticket wanted_{};
  Ticket durable_{};
  Micros flush_at_ = kNever;
};

}  // namespace stampede::sealed
