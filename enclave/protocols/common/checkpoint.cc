#include "enclave/protocols/common/checkpoint.h"

namespace stampede {
namespace {

constexpr size_t kChunksPerStep = 2;

}  // namespace

void Checkpoint::step(bool catching_up) {
  SealedLog* disk = core_.journal.disk();
  if (disk == nullptr) return;
  if (!running_) {
    if (!catching_up) begin(*disk);
    return;
  }
  Running& running = *running_;
  const SealedLog::SnapshotState state = disk->snapshot_state();
  if (!core_.journal.holds_snapshot(running.number) || state == SealedLog::SnapshotState::kFailed) {
    requested_ = requested_ || running.requested;
    stored_state_ = {};
    not_before_ = core_.now() + core_.timing.stall();
    running_.reset();
    core_.clock.wake_now();
  } else if (running.source) {
    write(*disk, running);
  } else if (state == SealedLog::SnapshotState::kDurable) {
    core_.journal.adopt(running.cut, running.last_write);
    core_.counters.add(Counter::snapshots_stored);
    running_.reset();
    core_.clock.wake_now();
  }
}

void Checkpoint::begin(SealedLog& disk) {
  // A longer log makes snapshots rarer and a restart slower. A small state is stored after five
  // times its size, and a large one after half.
  const uint64_t least = core_.tuning.checkpoint_bytes;
  const uint64_t threshold =
      std::max(std::clamp(5 * disk.snapshot_bytes(), least, 3 * least), disk.snapshot_bytes() / 2);
  // The uncommitted entries are written again, so no snapshot makes the log shorter than they are.
  const uint64_t tail = 2 * core_.log.bytes_after(core_.commit);
  const std::pair state{core_.log.end(), core_.promised};
  const bool grown = disk.record_bytes() >= threshold + tail && state != stored_state_;
  if (!requested_ && !grown && !disk.needs_old_key()) return;
  if (core_.journal.failing() || core_.service->executed() < core_.commit ||
      !core_.clock.reached(not_before_)) {
    return;
  }
  auto source = core_.take_snapshot();
  const SnapshotHeader header = source->header();
  const Cut cut = core_.journal.restate_from(header.point.slot);
  stored_state_ = state;
  running_ = {std::move(source), header.last_write, cut, core_.journal.begin_snapshot(),
              std::exchange(requested_, false)};
}

void Checkpoint::write(SealedLog& disk, Running& running) {
  for (size_t i = 0; i < kChunksPerStep; ++i) {
    if (!disk.snapshot_has_room()) return;
    if (!running.source->next(chunk_)) {
      // A failed state machine stops the replica, and its snapshot is never finished.
      if (running.source->failed()) return;
      running.source.reset();
      disk.finish_snapshot();
      break;
    }
    disk.add_snapshot_chunk(chunk_);
  }
  core_.clock.wake_now();
}

}  // namespace stampede
