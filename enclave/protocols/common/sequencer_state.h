// What a replica believes of the sequencer, and would put into a view that it led.
#pragma once

#include "enclave/wire/header.h"

namespace stampede {

class SequencerState {
 public:
  // 0 if the next view should be host-only.
  Epoch epoch() const { return latest_ == STAMPEDE_LAST_SEQUENCE ? Epoch{} : epoch_; }
  uint32_t next_sequence() const { return latest_ + 1; }

  void use(Epoch epoch, uint32_t latest) {
    if (epoch != epoch_) latest_ = latest;
    epoch_ = epoch;
    newest_ = std::max(newest_, epoch);
  }

  // The latest number is the highest of its neighbourhood, so that one wild stamp does not last.
  void saw(const Stamp& stamp) {
    constexpr uint32_t kNeighbourhood = 1024;
    if (stamp.epoch != epoch_) return;
    if (stamp.sequence > latest_ || latest_ - stamp.sequence > kNeighbourhood) {
      latest_ = stamp.sequence;
    }
  }

  // A sequencer that fell silent is welcome back at once under a new epoch. One that lied is not.
  void lost(Micros until) { distrust(epoch_, until); }
  void lied(Micros until) { distrust(Epoch{UINT32_MAX}, until); }
  bool trusts(Epoch epoch, Micros now) const {
    return epoch >= newest_ && (epoch > distrusted_through_ || now >= distrusted_until_);
  }

 private:
  void distrust(Epoch through, Micros until) {
    if (epoch_ == Epoch{}) return;
    epoch_ = {};
    distrusted_through_ = through;
    distrusted_until_ = until;
  }

  Epoch epoch_{};
  uint32_t latest_ = 0;
  Epoch newest_{};
  Epoch distrusted_through_{};
  Micros distrusted_until_ = 0;
};

}  // namespace stampede
