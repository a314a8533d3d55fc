#include "enclave/protocols/ordered/follower_sync.h"

namespace stampede {

FollowerSync::FollowerSync(Core& core, NormalCase& normal, Suspicion& suspicion, MemberIndex leader)
    : core_(core),
      normal_(normal),
      suspicion_(suspicion),
      leader_(leader),
      fast_(core.view.is_fast(core.self.id)) {}

void FollowerSync::on_sync(const Sync& sync) {
  leader_end_ = std::max(leader_end_, sync.end.slot);
  leader_commit_ = std::max(leader_commit_, sync.commit);
  if (sync.end.slot > core_.synced) {
    std::optional<LogPoint>& place = target_ ? next_target_ : target_;
    place = std::max(place.value_or(sync.end), sync.end);
  }
  if (sync.established) core_.note_established();
  core_.successor = sync.successor;
  echo_ = sync.sent_at;
  ack_due_ = true;

  if (awaited_commit_ && leader_commit_ >= *awaited_commit_) awaited_commit_.reset();
  // Heartbeats alone do not keep a leader that commits nothing.
  if (!awaited_commit_ || core_.now() < complained_at_ + 2 * core_.timing.stall()) {
    suspicion_.heard(sync);
  }
}

void FollowerSync::on_entry(const Entry& entry) {
  leader_end_ = std::max(leader_end_, entry.slot);
  Window::Cell* cell = normal_.window().at(raw(entry.slot));
  if (cell != nullptr && cell->state != Window::State::kConfirmed) {
    normal_.window().fill(*cell, Window::State::kConfirmed, entry.record);
  }
}

void FollowerSync::on_complaint() {
  if (awaited_commit_) return;
  awaited_commit_ = leader_commit_ + 1;
  complained_at_ = core_.now();
  ack_due_ = true;
  suspicion_.complaint();
}

// `point` is of the leader's log, and no longer than this one.
void FollowerSync::match(const LogPoint& point) {
  if (point.slot <= core_.synced) return;
  if (core_.log.holds(point)) return core_.mark_synced(point.slot);
  // Rule 4: only a new view may take entries back.
  diverged_ = ack_due_ = true;
  core_.counters.add(Counter::log_divergences);
}

void FollowerSync::distrust_cache(Slot through) {
  Window& window = normal_.window();
  for (uint64_t slot = window.done_through() + 1; slot <= std::min(raw(through), window.last());
       ++slot) {
    Window::Cell& cell = *window.at(slot);
    if (cell.state == Window::State::kStamped) cell.state = Window::State::kAwaited;
  }
}

// Outside the fast set, stamped packets go into the log only if they add up to the leader's digest.
void FollowerSync::append_cached(const LogPoint& point) {
  Window& window = normal_.window();
  if (raw(point.slot) > window.last()) return distrust_cache(core_.log.end() + kWorkPerStep);
  for (Slot slot = core_.log.end(); slot < point.slot;) {
    if (!window.at(raw(++slot))->present()) return;
  }
  if (!normal_.has_room()) return;

  digests_.assign(1, core_.log[core_.log.end()].digest);
  for (Slot slot = core_.log.end(); slot < point.slot;) {
    digests_.push_back(Log::chain(digests_.back(), window.at(raw(++slot))->bytes));
  }
  if (digests_.back() != point.digest) {
    core_.counters.add(Counter::cache_mismatches);
    return distrust_cache(point.slot);
  }
  for (size_t i = 1; i < digests_.size(); ++i) normal_.append_next(digests_[i], true);
  core_.clock.wake_now();
}

void FollowerSync::ask_for_missing() {
  const Slot through = fast_ ? std::max(leader_end_, normal_.stamped_through()) : leader_end_;
  if (through <= core_.log.end()) return;
  // What lies a whole step's work behind the leader's end is not merely late.
  const bool far_behind = leader_end_ > core_.log.end() + kWorkPerStep;
  // A Sync can pass the stamps, which come by another path.
  const Micros patience =
      through <= normal_.stamped_through() ? normal_.reorder_us() : core_.tuning.reorder_us;
  const Ranges slots = normal_.window().due(
      raw(through), kWorkPerStep, {far_behind ? 0 : patience, core_.timing.retry()}, core_.clock);
  if (slots.empty()) return;
  core_.send(leader_, Need{core_.view.number, slots});
  core_.counters.add(Counter::entries_requested);
}

void FollowerSync::acknowledge() {
  const std::optional<Slot> synced = core_.journal.acknowledgeable();
  if (!ack_due_ && synced == acknowledged_) return;
  core_.send(leader_, Ack{core_.view.number, synced, core_.log.end(), std::exchange(echo_, 0),
                          !core_.journal.failing(), diverged_, awaited_commit_.has_value()});
  acknowledged_ = synced;
  ack_due_ = false;
}

void FollowerSync::step() {
  while (target_ && !diverged_) {
    if (!fast_ && target_->slot > core_.log.end()) append_cached(*target_);
    if (target_->slot > core_.log.end()) break;
    match(*target_);
    target_ = std::exchange(next_target_, std::nullopt);
  }
  core_.commit_to(leader_commit_);
  // Only the target's digest can sync a tail, and so only that can free the room which it fills.
  const bool tail_waits = target_ && core_.commit == core_.synced && core_.synced < core_.log.end();
  normal_.must_reach(tail_waits ? target_->slot : Slot{});
  if (!diverged_) ask_for_missing();
  acknowledge();
}

}  // namespace stampede
