#include "enclave/sealed_log/sealed_log.h"

#include "enclave/sealed_log/remover.h"
#include "enclave/sealed_log/segment_writer.h"
#include "enclave/sealed_log/snapshot_writer.h"

namespace stampede {

using sealed::FileKind;

struct SealedLog::Parts {
  Parts(std::vector<DiskKey> disk_keys, Incarnation self, Disk& disk, Random& randomness,
        RecoverySink& sink, const LogTuning& tuning)
      : keys(std::move(disk_keys)),
        incarnation(self),
        random(randomness),
        port(disk, tuning),
        remover(port),
        recovery(std::make_unique<sealed::Recovery>(port, keys, sink)) {}

  void start_writing();
  sealed::FileHeader new_header(FileKind kind);
  void ensure_fresh_segment();
  void note_refill();
  void collect();
  void drop_snapshot(SnapshotState state);

  std::vector<DiskKey> keys;  // Once recovery is over, only the newest.
  Incarnation incarnation;
  Random& random;
  sealed::DiskPort port;
  sealed::Remover remover;

  // Exactly one of these two exists.
  std::unique_ptr<sealed::Recovery> recovery;
  std::unique_ptr<sealed::SegmentWriter> segments;

  std::unique_ptr<sealed::SnapshotWriter> snapshot;
  SnapshotState snapshot_state = SnapshotState::kNone;
  uint64_t snapshot_bytes = 0;

  FileId last_id{};
  std::vector<FileId> taken_ids;  // Of the foreign files that were found, in rising order.
  // Files to remove once a ticket is durable.
  std::deque<std::pair<Ticket, FileId>> obsolete;
  // Files that do not open may be another replica's only copy, mounted here by mistake. They stay
  // until this replica has stored a state from its peers, or needs the room.
  std::vector<FileId> foreign;
  std::optional<Ticket> refilled_at;

  FileId first_under_newest_key{};  // So are all later files.
  // The oldest key that the state needs once `oldest_key_from` is durable, and that it needs now.
  KeyGeneration oldest_key{};
  Ticket oldest_key_from{};
  KeyGeneration oldest_durable_key{};
};

void SealedLog::Parts::start_writing() {
  const sealed::StoredState& state = recovery->state();
  std::map<FileId, sealed::StoredFile> unused = recovery->catalog().own;
  taken_ids = foreign = recovery->catalog().foreign;

  // The highest id marks the newest segment, so ids also rise past files that might open another
  // time. But a name that the host made up must not use up the ids.
  constexpr FileId kImplausibleId{uint64_t{1} << 62};
  if (!unused.empty()) last_id = unused.rbegin()->first;
  for (const FileId id : foreign) {
    if (id < kImplausibleId) last_id = std::max(last_id, id);
  }

  if (state.snapshot) unused.erase(state.snapshot->header.id);
  for (const sealed::StoredFile& segment : state.segments) unused.erase(segment.header.id);
  for (const auto& file : unused) remover.remove(file.first);

  keys.erase(keys.begin(), keys.end() - 1);
  first_under_newest_key = FileId{raw(last_id) + 1};
  oldest_key = state.snapshot ? state.snapshot->header.envelope.generation : keys.back().generation;
  for (const sealed::StoredFile& segment : state.segments) {
    oldest_key = std::min(oldest_key, segment.header.envelope.generation);
  }

  snapshot_bytes = state.snapshot_bytes;
  segments = std::make_unique<sealed::SegmentWriter>(port, state, new_header(FileKind::kSegment));
  recovery.reset();
}

sealed::FileHeader SealedLog::Parts::new_header(FileKind kind) {
  do {
    last_id = FileId{raw(last_id) + 1};
  } while (std::binary_search(taken_ids.begin(), taken_ids.end(), last_id));
  return sealed::new_file_header(kind, last_id, incarnation, keys.back(), random);
}

void SealedLog::Parts::ensure_fresh_segment() {
  if (!segments->frames().file_is_fresh()) segments->start_segment(new_header(FileKind::kSegment));
}

void SealedLog::Parts::note_refill() {
  if (!refilled_at) refilled_at = segments->last();
}

void SealedLog::Parts::collect() {
  segments->collect();
  const Ticket durable = segments->durable();
  const bool full = segments->error() == DiskError::kFull;
  for (; !obsolete.empty() && obsolete.front().first <= durable; obsolete.pop_front()) {
    remover.remove(obsolete.front().second);
  }

  bool needs_room = full;
  if (snapshot_state == SnapshotState::kWriting) {
    snapshot->collect();
    needs_room = full || snapshot->error() == DiskError::kFull;
    if (full || snapshot->error() != DiskError::kNone) {
      drop_snapshot(SnapshotState::kFailed);
    } else if (snapshot->durable()) {
      snapshot_state = SnapshotState::kDurable;
    }
  }

  const bool refilled = refilled_at && *refilled_at <= durable;
  if (refilled && oldest_key_from <= durable) oldest_durable_key = oldest_key;
  if (needs_room || refilled) {
    for (const FileId id : foreign) remover.remove(id);
    foreign.clear();
  }
}

void SealedLog::Parts::drop_snapshot(SnapshotState state) {
  if (snapshot) remover.remove(snapshot->link().id);
  snapshot.reset();
  snapshot_state = state;
}

SealedLog::SealedLog(std::vector<DiskKey> keys, Incarnation incarnation, Disk& disk, Random& random,
                     RecoverySink& sink, const LogTuning& tuning)
    : parts_(std::make_unique<Parts>(std::move(keys), incarnation, disk, random, sink, tuning)) {
  STAMPEDE_CHECK(tuning.block_bytes > 0 && tuning.transfer_bytes % tuning.block_bytes == 0);
  STAMPEDE_CHECK(tuning.transfer_bytes >= 512 && tuning.transfer_bytes <= kMaxDiskTransferBytes);
}

SealedLog::~SealedLog() = default;

void SealedLog::complete(const DiskCompletion& completion) {
  parts_->port.complete(completion);
  if (!recovering()) parts_->collect();
}

Micros SealedLog::step(Micros now) {
  Parts& parts = *parts_;
  parts.port.begin_step(now);
  if (recovering()) {
    if (!parts.recovery->step()) return parts.port.wake();
    parts.start_writing();
    parts.port.wake_by(now);  // The caller may have looked at recovering() before this step.
  }
  parts.segments->submit();
  if (parts.snapshot) parts.snapshot->submit();
  parts.remover.step();
  return parts.port.wake();
}

DiskError SealedLog::error() const {
  return recovering() ? parts_->recovery->error() : parts_->segments->error();
}

const char* SealedLog::refusal() const {
  return recovering() ? parts_->recovery->refusal() : nullptr;
}

void SealedLog::rekey(const DiskKey& key) {
  Parts& parts = *parts_;
  if (key.generation <= parts.keys.back().generation) return;
  if (!recovering()) parts.keys.clear();
  parts.keys.push_back(key);
  parts.first_under_newest_key = FileId{raw(parts.last_id) + 1};
}

bool SealedLog::needs_old_key() const {
  return parts_->oldest_key < parts_->keys.back().generation;
}

KeyGeneration SealedLog::oldest_key() const { return parts_->oldest_durable_key; }

bool SealedLog::recovering() const { return parts_->recovery != nullptr; }

Ticket SealedLog::append(ByteView head, ByteView body) {
  parts_->segments->frames().append(head, body);
  return parts_->segments->last();
}

void SealedLog::begin_group() { parts_->segments->frames().begin_group(); }

void SealedLog::end_group() {
  parts_->segments->frames().end_group();
  parts_->note_refill();
}

void SealedLog::sync(Ticket ticket) { parts_->segments->sync(ticket); }

Ticket SealedLog::durable() const { return parts_->segments->durable(); }

uint64_t SealedLog::backlog_bytes() const { return parts_->segments->frames().backlog_bytes(); }

Cut SealedLog::cut() {
  const sealed::FrameWriter& frames = parts_->segments->frames();
  STAMPEDE_CHECK(!frames.in_group());
  parts_->ensure_fresh_segment();
  return Cut{raw(frames.header().id)};
}

void SealedLog::begin_snapshot() {
  Parts& parts = *parts_;
  parts.drop_snapshot(SnapshotState::kWriting);
  parts.snapshot =
      std::make_unique<sealed::SnapshotWriter>(parts.port, parts.new_header(FileKind::kSnapshot));
}

bool SealedLog::snapshot_has_room() const {
  return !parts_->snapshot || parts_->snapshot->has_room();
}

void SealedLog::add_snapshot_chunk(ByteView chunk) {
  if (parts_->snapshot) parts_->snapshot->add(chunk);
}

void SealedLog::finish_snapshot() {
  if (parts_->snapshot) parts_->snapshot->finish();
}

void SealedLog::abandon_snapshot() { parts_->drop_snapshot(SnapshotState::kNone); }

SealedLog::SnapshotState SealedLog::snapshot_state() const { return parts_->snapshot_state; }

Ticket SealedLog::adopt_snapshot(Cut from) {
  Parts& parts = *parts_;
  STAMPEDE_CHECK(parts.snapshot_state == SnapshotState::kDurable);
  // The base is in a segment's header, so that recovery knows it before reading any record.
  parts.ensure_fresh_segment();
  const sealed::Base base{{}, parts.snapshot->link(), FileId{raw(from)}};
  for (const FileId file : parts.segments->rebase(base)) {
    parts.obsolete.emplace_back(parts.segments->last(), file);
  }
  if (std::min(base.snapshot.id, base.first_segment) >= parts.first_under_newest_key) {
    parts.oldest_key = parts.keys.back().generation;
    parts.oldest_key_from = parts.segments->last();
  }
  parts.note_refill();
  parts.snapshot_bytes = parts.snapshot->bytes();
  parts.snapshot.reset();
  parts.snapshot_state = SnapshotState::kNone;
  return parts.segments->last();
}

uint64_t SealedLog::snapshot_bytes() const { return parts_->snapshot_bytes; }

uint64_t SealedLog::record_bytes() const { return parts_->segments->bytes(); }

}  // namespace stampede
