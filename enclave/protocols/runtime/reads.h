// Reads that take no slot. Each waits until the state is recent enough, and most also until a
// quorum has confirmed, after the read came, that the term still stands: no later one can then have
// committed anything before the read began. One round confirms all reads that came before it left.
#pragma once

#include "enclave/protocols/common/core.h"
#include "enclave/wire/runtime_messages.h"

namespace stampede {

class Reads {
 public:
  explicit Reads(Core& core) : core_(core), asked_(core.others()) {}

  // Earlier terms may have committed all of the log that this one began with.
  void after_confirming(ByteView record) {
    if (hold(record, std::max(core_.commit, core_.view.start.slot), sent_ + 1)) wanted_ = sent_ + 1;
  }
  void at(Slot slot, ByteView record) { hold(record, slot, 0); }

  void on(MemberIndex from, const Confirmed& answer) {
    core_.timing.measured(from, answer.echo, core_.now());
    answered_[from] = std::max(answered_[from], answer.round);
    MemberSet backers = 0;
    for (const MemberIndex index : Each{core_.others()}) {
      if (answered_[index] >= answer.round) backers |= bit(index);
    }
    if (answer.round <= confirmed_ || !core_.voting.commits(backers | bit(core_.index))) return;
    confirmed_ = answer.round;
    progress_at_ = core_.now();
    asked_ = backers;  // The quickest quorum is enough, for as long as it answers.
  }

  template <class AnswerRead>
  void step(AnswerRead answer) {
    confirm();
    const uint64_t enough = core_.service->work() + Service::kWorkBudget;
    for (size_t i = 0; !held_.empty(); ++i, held_.pop_front()) {
      const Held& read = held_.front();
      if (read.round > confirmed_ || read.slot > core_.service->executed()) return;
      if (i == kWorkPerStep || core_.service->work() >= enough) return core_.clock.wake_now();
      answer(ByteView(read.record));
    }
  }

 private:
  static constexpr uint64_t kOpenRounds = 2;

  struct Held {
    Bytes record;
    Slot slot{};
    uint64_t round = 0;
  };

  bool hold(ByteView record, Slot slot, uint64_t round) {
    const bool room = held_.size() < core_.tuning.window_slots;
    if (room) held_.push_back({record.copy(), slot, round});
    if (!room) core_.counters.add(Counter::rejected_overload);
    return room;
  }

  void confirm() {
    if (core_.voting.commits(bit(core_.index))) confirmed_ = sent_ = wanted_;
    if (confirmed_ >= wanted_) return;
    if (confirmed_ == sent_) progress_at_ = core_.now();
    const bool fresh = wanted_ > sent_ && sent_ - confirmed_ < kOpenRounds;
    if (!fresh) {
      if (!core_.clock.reached(again_at_)) return;
      asked_ = core_.others();
    }
    core_.send_to_each(asked_, Confirm{core_.view.number, ++sent_, core_.now()});
    core_.counters.add(Counter::read_rounds);
    again_at_ = core_.now() + core_.timing.retry_after(core_.now() - progress_at_);
    core_.clock.wake_at(again_at_);
  }

  Core& core_;
  Fifo<Held> held_;
  uint64_t wanted_ = 0;  // The round that the newest read waits for.
  uint64_t sent_ = 0;
  uint64_t confirmed_ = 0;
  std::array<uint64_t, kMaxPlaces> answered_{};
  MemberSet asked_;
  Micros progress_at_ = 0;
  Micros again_at_ = 0;
};

}  // namespace stampede
