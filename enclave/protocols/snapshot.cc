#include "enclave/protocols/snapshot.h"

namespace stampede {
namespace {

constexpr uint64_t kFixedChunks = 2;  // The header and the governing state.

}  // namespace

SnapshotSource::SnapshotSource(std::shared_ptr<Service> service, const LogPoint& point,
                               const WriteMark& last_write, size_t chunk_bytes, WithMachine with)
    : service_(std::move(service)), chunk_bytes_(chunk_bytes) {
  STAMPEDE_CHECK(service_->executed() == point.slot);
  std::vector<Bytes> sessions = service_->sessions().snapshot();
  header_ = {kSnapshotFormat, point, last_write, static_cast<uint32_t>(sessions.size())};
  leading_chunks_.push_back(encode(header_));
  leading_chunks_.push_back(service_->governance().snapshot());
  for (Bytes& chunk : sessions) leading_chunks_.push_back(std::move(chunk));
  if (!failed() && with == WithMachine::kYes) reader_ = service_->machine().snapshot();
}

bool SnapshotSource::next(Bytes& chunk) {
  if (failed()) return false;
  if (!leading_chunks_.empty()) {
    chunk = std::move(leading_chunks_.front());
    leading_chunks_.pop_front();
    return true;
  }
  chunk.clear();
  return reader_ && reader_->next(chunk_bytes_, chunk) && !failed();
}

bool SnapshotLoader::add(ByteView chunk) {
  if (chunks_++ == 0) {
    if (!decode(chunk, header_) || header_.format != kSnapshotFormat) return false;
    service_->restored_at(header_.point.slot);
    return true;
  }
  if (chunks_ == kFixedChunks) return service_->governance().restore(chunk);
  if (chunks_ - kFixedChunks <= header_.session_chunks) return service_->sessions().restore(chunk);
  return with_ == WithMachine::kYes && service_->machine().restore(chunk) &&
         service_->machine().fault() == nullptr;
}

bool SnapshotLoader::finish() {
  return chunks_ >= kFixedChunks + header_.session_chunks &&
         (with_ == WithMachine::kNo || service_->machine().finish_restore()) &&
         service_->machine().fault() == nullptr;
}

}  // namespace stampede
