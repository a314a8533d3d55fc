#include "enclave/sealed_log/frame_writer.h"

namespace stampede::sealed {

void FrameWriter::start_file(const FileHeader& header) {
  STAMPEDE_CHECK(!has_open_frame_);
  header_ = header;
  cipher_.emplace(header);
  file_bytes_ = 0;
}

void FrameWriter::rebase(const Base& base) {
  STAMPEDE_CHECK(file_is_fresh());
  header_.base = base;
  open_frame();
  ++records_;
}

void FrameWriter::append(ByteView head, ByteView body) {
  const size_t size = head.size() + body.size();
  STAMPEDE_CHECK(size <= kMaxRecordBytes);
  // Only a whole frame advances durability, so a lone record is split only if no frame holds it.
  if (!in_group_ && open_.size() + kRecordPrefixBytes + size > tuning_.transfer_bytes) seal_frame();
  open_frame();
  std::array<uint8_t, kRecordPrefixBytes> prefix;
  store_be(prefix.data(), static_cast<uint32_t>(size));
  put(prefix);
  put(head);
  put(body);
  ++records_;
}

void FrameWriter::begin_group() {
  STAMPEDE_CHECK(!in_group_);
  seal_frame();  // What came before must not wait for the group, nor vanish with it.
  in_group_ = true;
}

void FrameWriter::end_group() {
  STAMPEDE_CHECK(in_group_);
  in_group_ = false;
}

void FrameWriter::seal_frame() {
  if (has_open_frame_) seal(!in_group_);
}

void FrameWriter::pop() {
  popped_bytes_ += sealed_.front().bytes.size();
  spare_ = std::move(sealed_.front().bytes);
  sealed_.pop_front();
}

void FrameWriter::open_frame() {
  if (has_open_frame_) return;
  open_.swap(spare_);
  open_.assign(frame_start() + kFramePrefixBytes, 0);
  has_open_frame_ = true;
}

void FrameWriter::put(ByteView bytes) {
  while (!bytes.empty()) {
    if (open_.size() == tuning_.transfer_bytes) {
      seal(false);
      open_frame();
    }
    const ByteView piece = bytes.sub(0, tuning_.transfer_bytes - open_.size());
    stampede::append(open_, piece);
    bytes = bytes.sub(piece.size());
  }
}

void FrameWriter::seal(bool whole) {
  STAMPEDE_CHECK(cipher_.has_value());
  const size_t start = frame_start();
  const size_t payload_bytes = open_.size() - start - kFramePrefixBytes;
  const size_t block = tuning_.block_bytes;
  const size_t size = (open_.size() + block - 1) / block * block;
  open_.resize(size);
  if (start != 0) cipher_->seal_header(header_, open_.data());
  cipher_->seal(file_bytes_ + start, open_.data() + start, size - start, payload_bytes, whole);

  sealed_.push_back({header_.id, file_bytes_, std::move(open_), whole, records_});
  open_ = {};
  has_open_frame_ = false;
  file_bytes_ += size;
  sealed_bytes_ += size;
}

}  // namespace stampede::sealed
