#include "enclave/protocols/common/snapshot_receiver.h"

namespace stampede {
namespace {

constexpr size_t kLengthBytes = sizeof(uint32_t);
constexpr size_t kMaxChunkBytes = 32 << 20;
constexpr size_t kChunksLoadedPerStep = 8;

}  // namespace

SnapshotReceiver::SnapshotReceiver(Core& core, const ViewNumber& view, MemberIndex source)
    : core_(core),
      view_(view),
      source_(source),
      transfer_(core.journal.begin_snapshot()),
      loader_(core.new_service(core.in_transfers), core.in_transfers) {}

SnapshotReceiver::~SnapshotReceiver() {
  SealedLog* disk = core_.journal.disk();
  if (disk != nullptr && core_.journal.holds_snapshot(transfer_) &&
      disk->snapshot_state() != SealedLog::SnapshotState::kNone) {
    disk->abandon_snapshot();
  }
}

bool SnapshotReceiver::on_piece(const SnapshotPiece& piece) {
  if (piece.transfer != transfer_ || loaded_) return false;
  failed_ = failed_ || piece.bytes.empty();
  Window::Cell* cell = window_.at(piece.index);
  if (cell == nullptr || cell->present()) return false;
  window_.fill(*cell, Window::State::kConfirmed, piece.bytes);
  bytes_ += piece.bytes.size();
  return true;
}

bool SnapshotReceiver::gather(size_t size) {
  for (; stream_.size() < size && window_.next().present(); window_.pop()) {
    append(stream_, window_.next().bytes);
  }
  return stream_.size() >= size;
}

// False if it has to wait, or if it has ended.
bool SnapshotReceiver::load_next_chunk() {
  SealedLog* disk = core_.journal.disk();
  if ((disk != nullptr && !disk->snapshot_has_room()) || !gather(kLengthBytes)) return false;
  const size_t size = load_be<uint32_t>(stream_.data());
  if (size == 0) {
    loaded_ = loader_.finish();
    failed_ = !loaded_;
    if (!loaded_ || disk == nullptr) return false;
    if (core_.in_transfers == WithMachine::kYes) {
      disk->finish_snapshot();
    } else {
      own_machine_ = loader_.service()->machine().snapshot();
    }
    return false;
  }
  failed_ = size > kMaxChunkBytes;
  if (failed_ || !gather(kLengthBytes + size)) return false;
  const ByteView chunk = ByteView(stream_).sub(kLengthBytes, size);
  failed_ = !loader_.add(chunk);
  if (failed_) return false;
  if (disk != nullptr) disk->add_snapshot_chunk(chunk);
  stream_.erase(stream_.begin(), stream_.begin() + static_cast<ptrdiff_t>(kLengthBytes + size));
  return true;
}

// Outside a view nothing changes it, so the stored snapshot lacks nothing when it is adopted.
void SnapshotReceiver::store_own_machine() {
  SealedLog& disk = *core_.journal.disk();
  if (!disk.snapshot_has_room()) return;
  stream_.clear();
  const bool more = own_machine_->next(core_.tuning.snapshot_chunk_bytes, stream_);
  if (loader_.service()->machine().fault() != nullptr) return;
  bytes_ += stream_.size();
  core_.clock.wake_now();
  if (more) return disk.add_snapshot_chunk(stream_);
  own_machine_.reset();
  disk.finish_snapshot();
}

void SnapshotReceiver::pull() {
  Ranges pieces;
  if (!loaded_) {
    pieces = window_.due(window_.last(), kWorkPerStep, {0, 2 * core_.timing.retry()}, core_.clock);
  }
  // Even with nothing to ask, the sender must keep the entries that follow the snapshot.
  if (pieces.empty() && !core_.clock.reached(pulled_at_ + core_.timing.timeout())) return;
  core_.send(source_, SnapshotPull{view_, transfer_, window_.done_through(), pieces});
  pulled_at_ = core_.now();
  core_.clock.wake_at(pulled_at_ + core_.timing.timeout());
}

SnapshotReceiver::Progress SnapshotReceiver::step() {
  loader_.service()->machine().set_time(core_.now());
  for (size_t chunks = 0; !loaded_ && !failed_ && load_next_chunk();) {
    if (++chunks < kChunksLoadedPerStep) continue;
    core_.clock.wake_now();
    break;
  }
  if (own_machine_) store_own_machine();
  if (const char* fault = loader_.service()->machine().fault()) core_.stopped = fault;

  using State = SealedLog::SnapshotState;
  const SealedLog* disk = core_.journal.disk();
  const State stored = disk != nullptr ? disk->snapshot_state() : State::kDurable;
  if (failed_ || stored == State::kFailed) return Progress::kFailed;
  if (loaded_ && stored == State::kDurable) return Progress::kDone;
  pull();
  return Progress::kRunning;
}

}  // namespace stampede
