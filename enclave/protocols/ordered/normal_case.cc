#include "enclave/protocols/ordered/normal_case.h"

namespace stampede {
namespace {

// A stamp beyond the window is dropped, but up to this many windows ahead it still shows a gap.
constexpr uint64_t kWindowsBelieved = 16;
constexpr Micros kRememberDisorderUs = 100'000;

}  // namespace

NormalCase::NormalCase(Core& core, Replies& replies)
    : core_(core),
      replies_(replies),
      leading_(core.leads(core.view.number, core.index)),
      fast_(core.view.is_fast(core.self.id)),
      window_(raw(core.log.end()), core.tuning.window_slots),
      stamped_through_(core.log.end()),
      ordered_through_(core.log.end()),
      busy_at_(core.now()) {}

bool NormalCase::on_stamped(const Stamped& packet) {
  const View& view = core_.view;
  const Slot slot = view.start.slot + 1 + (packet.stamp.sequence - view.first_sequence);
  if (slot < stamped_through_ && !packet.replayed) {
    disorder_until_ = core_.now() + kRememberDisorderUs;
  }
  if (packet.stamp.sequence < view.first_sequence || slot <= core_.log.end()) {
    // The shield has counted a copy of a packet that it had opened before.
    if (!packet.replayed && !packet.record.empty()) core_.counters.add(Counter::stamps_late);
    return false;
  }
  const bool believed = slot - core_.log.end() <= kWindowsBelieved * core_.tuning.window_slots;
  if (believed) stamped_through_ = std::max(stamped_through_, slot);
  Window::Cell* cell = window_.at(raw(slot));
  if (cell == nullptr) {
    core_.counters.add(Counter::rejected_overload);
    return believed;
  }
  if (cell->state != Window::State::kMissing) return false;
  if (packet.record.empty()) {
    cell->junk = true;
  } else {
    window_.fill(*cell, Window::State::kStamped, packet.record);
    cell->replayed = packet.replayed;
  }
  return true;
}

void NormalCase::order(ByteView record) {
  Window::Cell* cell = window_.at(raw(ordered_through_) + 1);
  if (cell == nullptr) return core_.counters.add(Counter::rejected_overload);
  ++ordered_through_;
  window_.fill(*cell, Window::State::kConfirmed, record);
}

bool NormalCase::has_room() const {
  if (replies_.congested()) return false;
  return core_.log.end() < must_reach_ ? core_.disk_keeps_up(leading_) : core_.has_room(leading_);
}

bool NormalCase::may_append(const Window::Cell& cell) const {
  return cell.state == Window::State::kConfirmed ||
         (fast_ && cell.state == Window::State::kStamped);
}

void NormalCase::step() {
  // A leader answers from the state at the end of its log.
  if (leading_ && !core_.execute_to(core_.log.end())) return;
  const uint64_t enough = core_.service->work() + Service::kWorkBudget;
  for (size_t i = 0; may_append(window_.next()) && has_room(); ++i) {
    if (i == kWorkPerStep || core_.service->work() >= enough) return core_.clock.wake_now();
    if (leading_) {
      core_.service->look_ahead([this](Slot next) {
        const Window::Cell* coming = window_.at(raw(next));
        return coming != nullptr && coming->present() ? std::optional<ByteView>(coming->bytes)
                                                      : std::nullopt;
      });
    }
    const Window::Cell& cell = window_.next();
    append_next(Log::chain(core_.log[core_.log.end()].digest, cell.bytes),
                leading_ || cell.state == Window::State::kConfirmed);
  }
}

void NormalCase::append_next(const Digest& digest, bool confirmed) {
  const Window::Cell& cell = window_.next();
  core_.append(cell.bytes, digest, confirmed);
  if (leading_ || fast_) answer(cell);
  // The leader may yet ask for a read, of which the log has only the head.
  window_.pop(fast_ && !leading_ && !Log::writes(cell.bytes));
}

void NormalCase::answer(const Window::Cell& cell) {
  Answer answer;
  if (leading_) answer = core_.service->execute(cell.bytes);

  Record record;
  if (!decode(cell.bytes, record) || !record.request.has_client()) return;
  busy_at_ = core_.now();
  if (cell.replayed) return;
  if (!leading_) return replies_.vote(record);

  const size_t budget = replies_.budget_for(record);
  if (!record.request.writes()) {
    // A read that came from a follower's log has lost its operations. Its client asks again.
    if (record.request.body.bytes.empty()) return;
    answer = core_.service->query(record, budget);
  }
  if (core_.service->machine().fault() == nullptr) replies_.reply(record, std::move(answer));
}

}  // namespace stampede
