// Writes one snapshot file: a single group of chunks, synced with its last frame.
#pragma once

#include "enclave/sealed_log/disk_port.h"
#include "enclave/sealed_log/frame_writer.h"

namespace stampede::sealed {

class SnapshotWriter {
 public:
  SnapshotWriter(DiskPort& port, const FileHeader& header)
      : frames_(port.tuning()), call_(port), room_bytes_(2ULL * port.tuning().transfer_bytes) {
    frames_.start_file(header);
    frames_.begin_group();
  }

  bool has_room() const { return frames_.backlog_bytes() < room_bytes_; }

  void add(ByteView chunk) {
    STAMPEDE_CHECK(frames_.in_group());
    frames_.append(chunk);
  }

  void finish() {
    frames_.end_group();
    frames_.open_frame();  // Even a snapshot of no chunks has a last frame.
    frames_.seal_frame();
  }

  void collect() {
    if (!call_.succeeded()) return;
    call_.finish();
    frames_.pop();
  }

  void submit() {
    if (frames_.empty()) return;
    const SealedFrame& frame = frames_.front();
    call_.run(frame.whole ? DiskOp::kSync : DiskOp::kWrite, frame.file, frame.offset, frame.bytes);
  }

  bool durable() const { return !frames_.in_group() && frames_.empty(); }
  // An error is final: a failed sync may have lost earlier frames, which are no longer in memory.
  DiskError error() const { return call_.error(); }
  FileLink link() const { return frames_.header().link(); }
  uint64_t bytes() const { return frames_.total_bytes(); }

 private:
  FrameWriter frames_;
  DiskCall call_;
  uint64_t room_bytes_;
};

}  // namespace stampede::sealed
