#include "enclave/sealed_log/recovery.h"

namespace stampede::sealed {

bool Recovery::step() {
  if (refusal_ != nullptr) return false;
  if (phase_ == Phase::kScanning) scan();
  if (phase_ == Phase::kChoosing) choose();
  if (phase_ == Phase::kSnapshot || phase_ == Phase::kSegments) replay();
  return phase_ == Phase::kDone;
}

void Recovery::scan() {
  if (!scan_.step()) return;
  if (catalog().has_unknown_format) {
    refusal_ = "the disk was written in a newer format: run a newer release, or empty it";
    return;
  }
  usable_ = catalog().own;
  phase_ = Phase::kChoosing;
}

void Recovery::choose() {
  const auto head = std::find_if(usable_.rbegin(), usable_.rend(), [](const auto& file) {
    return file.second.header.kind == FileKind::kSegment;
  });
  if (head == usable_.rend()) {
    phase_ = Phase::kDone;
  } else if (std::optional<StoredState> traced = trace(head->second)) {
    attempt_.state = std::move(*traced);
    const StoredState& state = attempt_.state;
    read(state.snapshot ? *state.snapshot : state.segments.front());
  } else {
    usable_.erase(head->second.header.link().id);
    port_.wake_by(port_.now());
  }
}

const StoredFile* Recovery::find(const FileLink& link, FileKind kind) const {
  const auto found = usable_.find(link.id);
  if (found == usable_.end()) return nullptr;
  const FileHeader& header = found->second.header;
  return header.link() == link && header.kind == kind ? &found->second : nullptr;
}

std::optional<StoredState> Recovery::trace(const StoredFile& head) const {
  const Base& base = head.header.base;
  StoredState state;
  if (base.snapshot.exists()) {
    const StoredFile* snapshot = find(base.snapshot, FileKind::kSnapshot);
    if (snapshot == nullptr) return std::nullopt;
    state.snapshot = *snapshot;
  }
  for (state.segments = {head};;) {
    const FileHeader later = state.segments.back().header;
    if (state.snapshot ? later.id == base.first_segment : !later.previous.exists()) break;
    const StoredFile* earlier = find(later.previous, FileKind::kSegment);
    if (earlier == nullptr || earlier->header.id >= later.id) return std::nullopt;
    state.segments.push_back({earlier->header, std::min(earlier->size, later.previous_bytes)});
  }
  std::reverse(state.segments.begin(), state.segments.end());
  return state;
}

void Recovery::read(const StoredFile& file) {
  reader_.emplace(port_, file.header, file.size);
  phase_ = file.header.kind == FileKind::kSnapshot ? Phase::kSnapshot : Phase::kSegments;
}

// Takes frames up to the size of one read, or to the end of the file.
void Recovery::replay() {
  const Phase phase = phase_;
  STAMPEDE_CHECK(reader_.has_value());
  const uint64_t enough = reader_->offset() + port_.tuning().transfer_bytes / 2;
  while (phase_ == phase && reader_->offset() < enough) {
    const std::optional<FramePayload> payload = reader_->next();
    if (!payload) {
      if (!reader_->ended()) return;
      phase == Phase::kSnapshot ? rule_out_snapshot() : end_segment();
      break;
    }
    const uint64_t end = reader_->offset();
    if (!(phase == Phase::kSnapshot ? take_snapshot_frame(*payload, end)
                                    : take_segment_frame(*payload, end))) {
      refusal_ = "the disk holds authentic records that this release cannot load";
      return;
    }
  }
  port_.wake_by(port_.now());
}

bool Recovery::take_snapshot_frame(const FramePayload& payload, uint64_t end) {
  attempt_.delivered = true;
  const auto take = [this](ByteView chunk) { return sink_.snapshot_chunk(chunk); };
  if (!attempt_.splitter.split(payload, take)) return false;
  if (!payload.whole) return true;
  attempt_.state.snapshot_bytes = end;
  read(attempt_.state.segments.front());
  return sink_.snapshot_end();
}

bool Recovery::take_segment_frame(const FramePayload& payload, uint64_t end) {
  const auto take = [this](ByteView record) {
    attempt_.delivered = attempt_.delivered_past_whole = true;
    return sink_.record(record);
  };
  if (!attempt_.splitter.split(payload, take)) return false;
  attempt_.segment_bytes = end;
  if (payload.whole) {
    attempt_.whole_segments = attempt_.segment + 1;
    attempt_.whole_bytes = end;
    attempt_.delivered_past_whole = false;
  }
  return true;
}

void Recovery::rule_out_snapshot() {
  usable_.erase(attempt_.state.segments.back().header.base.snapshot.id);
  start_over();
}

void Recovery::end_segment() {
  std::vector<StoredFile>& segments = attempt_.state.segments;
  const size_t next = attempt_.segment + 1;
  if (next < segments.size() && attempt_.segment_bytes == segments[next].header.previous_bytes) {
    attempt_.segment = next;
    attempt_.segment_bytes = 0;
    read(segments[next]);
    return;
  }

  const Base replayed_base = segments.back().header.base;
  for (; segments.size() > attempt_.whole_segments; segments.pop_back()) {
    usable_.erase(segments.back().header.id);
  }
  if (!segments.empty()) {
    StoredFile& last = segments.back();
    usable_[last.header.id].size = last.size = attempt_.whole_bytes;
    if (last.header.base == replayed_base && !attempt_.delivered_past_whole) {
      phase_ = Phase::kDone;
      return;
    }
  }
  start_over();
}

void Recovery::start_over() {
  if (attempt_.delivered) sink_.discard();
  attempt_ = {};
  reader_.reset();
  phase_ = Phase::kChoosing;
}

}  // namespace stampede::sealed
