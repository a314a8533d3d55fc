#include "enclave/protocols/ordered/gaps.h"

namespace stampede {
namespace {

// Asking is cheap and a no-op costs a client a retry, so a no-op waits this many times as long: a
// packet can sit behind a descheduled CPU of the sequencer for milliseconds.
constexpr Micros kNoopPatience = 20;

}  // namespace

void LeaderGaps::on_entry(MemberIndex from, const Entry& entry) {
  Window::Cell* cell = normal_.window().at(raw(entry.slot));
  if ((fast_followers_ & bit(from)) == 0 || cell == nullptr || cell->present()) return;
  normal_.window().fill(*cell, Window::State::kStamped, entry.record);
  core_.counters.add(Counter::gaps_filled);
}

void LeaderGaps::on_agree(MemberIndex from, const GapAgree& agree) {
  for_each_position(agree.slots, kWorkPerStep, [&](uint64_t slot) {
    if (Window::Cell* cell = normal_.window().at(slot)) cell->agreed_by |= bit(from);
  });
}

void LeaderGaps::on_need(MemberIndex from, const Need& need) {
  for_each_position(need.slots, kWorkPerStep, [&](uint64_t slot) {
    if (Window::Cell* cell = normal_.window().at(slot)) cell->wanted_by |= bit(from);
  });
}

void LeaderGaps::settle() {
  Window& window = normal_.window();
  const uint64_t through = std::min(raw(normal_.stamped_through()), window.last());
  size_t open = 0;
  for (uint64_t slot = window.done_through() + 1; slot <= through && open < kWorkPerStep; ++slot) {
    Window::Cell& cell = *window.at(slot);
    if (cell.present()) continue;
    const bool agreed = (cell.agreed_by & fast_followers_) == fast_followers_;
    if (agreed && cell.missing_since != 0 &&
        (cell.junk ||
         core_.clock.reached(cell.missing_since + kNoopPatience * core_.tuning.reorder_us))) {
      window.fill(cell, Window::State::kConfirmed, {});
      core_.counters.add(Counter::noops);
      continue;
    }
    if (agreed && cell.missing_since != 0) cell.ask_at = kNever;
    ++open;
  }
  if (open == 0) return;
  const Ranges slots =
      window.due(through, kWorkPerStep, {normal_.reorder_us(), core_.timing.retry()}, core_.clock);
  if (slots.empty()) return;
  core_.send_to_each(fast_followers_, GapQuery{core_.view.number, slots});
  core_.counters.add(Counter::gaps_queried);
  if (fast_followers_ == 0) core_.clock.wake_now();
}

MemberSet LeaderGaps::blocking() {
  const Window::Cell& gap = normal_.window().next();
  const bool overdue = !gap.present() && gap.missing_since != 0 &&
                       core_.clock.reached(gap.missing_since + 2 * core_.timing.timeout());
  return overdue ? static_cast<MemberSet>(fast_followers_ & ~gap.agreed_by) : 0;
}

void LeaderGaps::announce() {
  if (announced_through_ == core_.log.end()) return;
  // Gaps may have moved into the window.
  if (normal_.stamped_through() > core_.log.end()) core_.clock.wake_now();
  while (announced_through_ < core_.log.end()) {
    const Slot slot = ++announced_through_;
    const Window::Cell* cell = normal_.window().past(raw(slot));
    const ByteView record = core_.log[slot].record;
    const MemberSet asked = cell ? cell->agreed_by | cell->wanted_by : 0;
    const MemberSet waiting = record.empty() ? core_.others() : asked;
    if (waiting != 0) core_.send_to_each(waiting, Entry{core_.view.number, slot, record});
  }
}

void answer_gap_query(Core& core, Window& window, MemberIndex leader, const GapQuery& query) {
  Ranges agreed;
  for_each_position(query.slots, kWorkPerStep, [&](uint64_t position) {
    const Slot slot{position};
    // The window has all of a read, and the log only its head.
    const Window::Cell* past = window.past(position);
    Window::Cell* cell = window.at(position);
    if (past != nullptr && !past->bytes.empty()) {
      core.send(leader, Entry{query.view, slot, past->bytes});
    } else if (slot > core.log.start() && slot <= core.log.end()) {
      core.send(leader, Entry{query.view, slot, core.log[slot].record});
    } else if (cell != nullptr && cell->present()) {
      core.send(leader, Entry{query.view, slot, cell->bytes});
    } else if (cell != nullptr && extend(agreed, position)) {
      cell->state = Window::State::kAwaited;
      core.counters.add(Counter::gaps_agreed);
    }
  });
  if (!agreed.empty()) core.send(leader, GapAgree{query.view, agreed});
}

}  // namespace stampede
