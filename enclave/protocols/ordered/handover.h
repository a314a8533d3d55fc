// A leader gives way: to the replica that the control plane wishes for, or because the next roster
// leaves it out. It names a successor, for whom all are then willing to promise, and serves on
// until that one asks.
#pragma once

#include "enclave/protocols/common/core.h"

namespace stampede {

class Handover {
 public:
  explicit Handover(Core& core) : core_(core) {}

  // True if it has just named a successor.
  bool step(MemberSet caught_up) {
    if (!core_.clock.reached(offer_ends_)) return false;
    core_.successor.reset();
    const MemberSet fit = wanted() & caught_up & core_.voting.members();
    if (fit == 0) return false;
    // One that does not take over must not keep the others from it.
    size_t skip = offers_++ % count(fit);
    for (const MemberIndex index : Each{fit}) {
      if (skip-- == 0) core_.successor = core_.known[index].id;
    }
    core_.wish_heeded = core_.directive.serial;
    offer_ends_ = core_.now() + core_.timing.stall();
    core_.clock.wake_at(offer_ends_);
    core_.counters.add(Counter::handovers);
    return true;
  }

 private:
  MemberSet wanted() const {
    const std::optional<Roster>& next = core_.view.voters.next;
    if (next) return next->has(core_.self.id) ? 0 : core_.known.set_of(next->ids);
    const std::optional<ReplicaId>& wish = core_.directive.leader;
    return wish && core_.wish_heeded < core_.directive.serial ? core_.known.set_of({*wish}) : 0;
  }

  Core& core_;
  Micros offer_ends_ = 0;
  uint64_t offers_ = core_.view.number.round;
};

}  // namespace stampede
