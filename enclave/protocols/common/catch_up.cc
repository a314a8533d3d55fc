#include "enclave/protocols/common/catch_up.h"

namespace stampede {

CatchUp::CatchUp(Core& core, const ViewNumber& view, MemberIndex source, const LogPoint& target)
    : core_(core), view_(view), source_(source), target_(target) {
  if (core.log.holds(target) && target.slot >= core.commit) start_entries(target);
}

void CatchUp::compare() {
  if (!core_.clock.reached(act_at_)) return;
  const Log& log = core_.log;
  core_.send(
      source_,
      Compare{view_, {log.point(core_.commit), log.point(core_.synced), log.point(log.end())}});
  act_at_ = core_.now() + core_.timing.retry();
  core_.clock.wake_at(act_at_);
}

void CatchUp::on_compared(const Compared& compared) {
  if (phase_ != Phase::kComparing) return;
  progress_at_ = core_.now();
  core_.counters.add(Counter::logs_compared);
  const auto& common = compared.common;
  if (common && common->slot >= core_.commit && core_.log.holds(*common)) {
    start_entries(*common);
  } else {
    take_snapshot();
  }
}

void CatchUp::take_snapshot() {
  phase_ = Phase::kSnapshot;
  act_at_ = 0;
  log_ = {};
  receiver_.reset();
}

void CatchUp::on_too_old(const TooOld& too_old) {
  if (phase_ == Phase::kEntries && too_old.log_start > log_.end().slot) take_snapshot();
}

void CatchUp::on_piece(const SnapshotPiece& piece) {
  if (phase_ == Phase::kSnapshot && receiver_ && receiver_->on_piece(piece))
    progress_at_ = core_.now();
}

void CatchUp::receive_snapshot() {
  if (!receiver_) {
    if (!core_.clock.reached(act_at_)) return;
    receiver_ = std::make_unique<SnapshotReceiver>(core_, view_, source_);
  }
  const uint64_t bytes = receiver_->bytes();
  const SnapshotReceiver::Progress progress = receiver_->step();
  if (receiver_->bytes() != bytes) progress_at_ = core_.now();
  if (progress == SnapshotReceiver::Progress::kDone) {
    core_.counters.add(Counter::snapshots_received);
    log_.snapshot = receiver_->loader();
    start_entries(receiver_->loader().header().point);
  } else if (progress == SnapshotReceiver::Progress::kFailed) {
    receiver_.reset();
    act_at_ = core_.now() + core_.timing.stall();
    core_.clock.wake_at(act_at_);
  }
}

void CatchUp::start_entries(const LogPoint& keep) {
  phase_ = Phase::kEntries;
  log_.keep = keep;
  if (keep.slot >= target_.slot) return;
  window_ = Window(raw(keep.slot), std::min<uint64_t>(target_.slot - keep.slot, 4 * kWorkPerStep));
  core_.counters.add(Counter::logs_fetched);
}

void CatchUp::on_entry(const Entry& entry) {
  if (phase_ != Phase::kEntries || entry.slot > target_.slot) return;
  Window::Cell* cell = window_.at(raw(entry.slot));
  if (cell == nullptr || cell->present()) return;
  window_.fill(*cell, Window::State::kConfirmed, entry.record);
  progress_at_ = core_.now();
}

bool CatchUp::fetch_entries() {
  for (; log_.end().slot < target_.slot && window_.next().present(); window_.pop()) {
    const ByteView record = Log::kept_part(window_.next().bytes);
    const Digest digest = Log::chain(log_.end().digest, record);
    log_.entries.emplace_back(record.copy(), digest);
  }
  if (log_.end().slot >= target_.slot) return true;
  const Ranges slots =
      window_.due(raw(target_.slot), kWorkPerStep, {0, core_.timing.retry()}, core_.clock);
  if (!slots.empty()) core_.send(source_, Need{view_, slots});
  return false;
}

std::optional<StartingLog> CatchUp::step() {
  if (phase_ == Phase::kComparing) compare();
  if (phase_ == Phase::kSnapshot) receive_snapshot();
  if (phase_ != Phase::kEntries || !fetch_entries()) return std::nullopt;

  const SealedLog* disk = core_.journal.disk();
  const bool lost = log_.snapshot && disk != nullptr &&
                    disk->snapshot_state() != SealedLog::SnapshotState::kDurable;
  if (lost || (log_.end().slot == target_.slot && log_.end() != target_)) {
    take_snapshot();
    act_at_ = core_.now() + core_.timing.timeout();
    core_.clock.wake_at(act_at_);
    return std::nullopt;
  }
  return std::move(log_);
}

}  // namespace stampede
