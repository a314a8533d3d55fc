// Packs records into frames and seals them. Each sealed frame is one aligned write.
#pragma once

#include <deque>

#include "enclave/sealed_log/format.h"
#include "enclave/sealed_log/tuning.h"

namespace stampede::sealed {

struct SealedFrame {
  FileId file{};
  uint64_t offset = 0;
  Bytes bytes;  // The first frame of a file brings the header along.
  bool whole = false;
  uint64_t records = 0;  // If whole, how many records the writer had taken at its end.
};

class FrameWriter {
 public:
  explicit FrameWriter(const LogTuning& tuning) : tuning_(tuning) {}

  // Later records go to a new file. The open frame must have been sealed.
  void start_file(const FileHeader& header);
  const FileHeader& header() const { return header_; }
  // Nothing has been put in the file yet, so its header can still change.
  bool file_is_fresh() const { return file_bytes_ == 0 && !has_open_frame_; }
  // Gives a fresh file its base. This counts as a record.
  void rebase(const Base& base);

  void append(ByteView head, ByteView body = {});
  void begin_group();
  void end_group();
  bool in_group() const { return in_group_; }

  bool has_open_frame() const { return has_open_frame_; }
  // Each does nothing if it is already so.
  void open_frame();
  void seal_frame();

  // The sealed frames, oldest first.
  bool empty() const { return sealed_.empty(); }
  const SealedFrame& front() const { return sealed_.front(); }
  void pop();

  uint64_t records() const { return records_; }
  uint64_t file_bytes() const { return file_bytes_; }  // Sealed, in the current file.
  uint64_t total_bytes() const { return sealed_bytes_ + open_.size(); }
  uint64_t backlog_bytes() const { return total_bytes() - popped_bytes_; }

 private:
  size_t frame_start() const { return file_bytes_ == 0 ? kHeaderBytes : 0; }
  void put(ByteView bytes);
  void seal(bool whole);

  LogTuning tuning_;
  FileHeader header_;
  std::optional<FileCipher> cipher_;
  uint64_t file_bytes_ = 0;

  // A full frame stays open until more arrives, so the end of a group always has one to mark.
  Bytes open_;
  bool has_open_frame_ = false;
  bool in_group_ = false;
  uint64_t records_ = 0;

  std::deque<SealedFrame> sealed_;
  Bytes spare_;  // A popped frame's buffer, for the next one.
  uint64_t sealed_bytes_ = 0;
  uint64_t popped_bytes_ = 0;
};

}  // namespace stampede::sealed
