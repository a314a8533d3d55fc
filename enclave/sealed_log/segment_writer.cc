#include "enclave/sealed_log/segment_writer.h"

namespace stampede::sealed {
namespace {

void continue_from(const FileHeader& previous, uint64_t bytes, FileHeader& header) {
  header.previous = previous.link();
  header.previous_bytes = bytes;
  header.base = previous.base;
}

}  // namespace

SegmentWriter::SegmentWriter(DiskPort& port, const StoredState& recovered, FileHeader header)
    : port_(port), frames_(port.tuning()), call_(port) {
  for (const StoredFile& segment : recovered.segments) {
    starts_[segment.header.id] = recovered_bytes_;
    recovered_bytes_ += segment.size;
    continue_from(segment.header, segment.size, header);
  }
  starts_[header.id] = recovered_bytes_;
  frames_.start_file(header);
}

void SegmentWriter::start_segment(FileHeader header) {
  STAMPEDE_CHECK(!frames_.file_is_fresh());
  frames_.seal_frame();
  continue_from(frames_.header(), frames_.file_bytes(), header);
  starts_[header.id] = position();
  frames_.start_file(header);
}

std::vector<FileId> SegmentWriter::rebase(const Base& base) {
  STAMPEDE_CHECK(starts_.count(base.first_segment) == 1);
  std::vector<FileId> obsolete;
  const FileLink old_snapshot = frames_.header().base.snapshot;
  if (old_snapshot.exists()) obsolete.push_back(old_snapshot.id);
  for (; starts_.begin()->first != base.first_segment; starts_.erase(starts_.begin())) {
    obsolete.push_back(starts_.begin()->first);
  }
  frames_.rebase(base);
  return obsolete;
}

void SegmentWriter::collect() {
  if (!call_.succeeded()) return;
  call_.finish();
  if (frames_.front().whole) durable_ = Ticket{frames_.front().records};
  frames_.pop();
}

void SegmentWriter::submit() {
  if (frames_.empty() && frames_.has_open_frame() && !frames_.in_group()) {
    flush_at_ = std::min(flush_at_, port_.now() + port_.tuning().flush_us);
    if (wanted_ > durable_ || port_.now() >= flush_at_) {
      frames_.seal_frame();
    } else {
      port_.wake_by(flush_at_);
    }
  }
  if (frames_.empty()) return;
  flush_at_ = kNever;
  const SealedFrame& frame = frames_.front();
  call_.run(DiskOp::kSync, frame.file, frame.offset, frame.bytes);
}

}  // namespace stampede::sealed
