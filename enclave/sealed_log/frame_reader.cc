#include "enclave/sealed_log/frame_reader.h"

namespace stampede::sealed {
namespace {

constexpr size_t kReadsAhead = 4;

}  // namespace

FrameReader::FrameReader(DiskPort& port, const FileHeader& header, uint64_t limit)
    : port_(port), cipher_(header), file_(header.id), limit_(limit) {}

std::optional<FramePayload> FrameReader::next() {
  uint8_t* frame = peek(kFramePrefixBytes);
  if (frame == nullptr) return std::nullopt;
  std::optional<FramePayload> payload;
  if (const std::optional<size_t> size = frame_size(frame)) {
    frame = peek(*size);
    if (frame == nullptr) return std::nullopt;
    payload = cipher_.open(offset_, frame, *size);
    if (payload) offset_ += *size;
  }
  ended_ = !payload;
  return payload;
}

void FrameReader::read_ahead() {
  while (reads_.size() < kReadsAhead && requested_ < limit_) {
    const uint64_t size = std::min<uint64_t>(port_.tuning().transfer_bytes, limit_ - requested_);
    reads_.emplace_back(port_, requested_, size);
    requested_ += size;
  }
  for (Read& read : reads_) read.call.read(file_, read.offset, read.size);
}

uint8_t* FrameReader::peek(size_t size) {
  while (window_offset_ + window_.size() < offset_ + size) {
    read_ahead();
    ended_ = reads_.empty();
    if (ended_ || !reads_.front().call.succeeded()) return nullptr;
    Bytes more = reads_.front().call.finish();
    if (more.size() < reads_.front().size) {
      reads_.clear();
      requested_ = limit_;
    } else {
      reads_.pop_front();
    }

    const uint64_t used = std::min<uint64_t>(offset_ - window_offset_, window_.size());
    window_offset_ += used;
    if (used == window_.size()) {
      window_ = std::move(more);
    } else {
      window_.erase(window_.begin(), window_.begin() + static_cast<ptrdiff_t>(used));
      append(window_, more);
    }
  }
  return window_.data() + (offset_ - window_offset_);
}

}  // namespace stampede::sealed
