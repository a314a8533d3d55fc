// Reads the frames of one file in order, with a few reads running ahead.
#pragma once

#include <deque>

#include "enclave/sealed_log/disk_port.h"
#include "enclave/sealed_log/format.h"

namespace stampede::sealed {

class FrameReader {
 public:
  // Reads no further than `limit`.
  FrameReader(DiskPort& port, const FileHeader& header, uint64_t limit);

  // The payload lasts until the next call. Without one, the reader waits for the disk or has ended.
  std::optional<FramePayload> next();
  // At the limit, or at the first frame that is missing or does not open.
  bool ended() const { return ended_; }
  // The end of the last frame that was returned.
  uint64_t offset() const { return offset_; }
  DiskError error() const { return reads_.empty() ? DiskError::kNone : reads_[0].call.error(); }

 private:
  struct Read {
    Read(DiskPort& port, uint64_t from, uint64_t count) : call(port), offset(from), size(count) {}
    DiskCall call;
    uint64_t offset;
    uint64_t size;
  };

  void read_ahead();
  // The next `size` bytes from offset(), or null if they are not there yet.
  uint8_t* peek(size_t size);

  DiskPort& port_;
  FileCipher cipher_;
  FileId file_;
  uint64_t limit_;
  std::deque<Read> reads_;
  uint64_t requested_ = 0;
  Bytes window_;
  uint64_t window_offset_ = 0;
  uint64_t offset_ = kHeaderBytes;
  bool ended_ = false;
};

}  // namespace stampede::sealed
