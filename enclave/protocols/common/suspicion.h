// Rule 10: this replica's own timer on the leader, or on the candidate that it promised.
#pragma once

#include "enclave/protocols/common/core.h"

namespace stampede {

class Suspicion {
 public:
  explicit Suspicion(Core& core) : core_(core) {}

  // True from the start, for a replica that has no leader.
  bool suspects() {
    const auto leader = core_.known.index_of(core_.promised.leader);
    return !leader || !core_.leads(core_.promised, *leader) || core_.clock.reached(deadline_);
  }

  void trust_for(Micros time) { deadline_ = time == kNever ? kNever : core_.now() + time; }

  void heard(const Sync& sync) {
    core_.timing.told(sync.round_trip_us);
    if (sync.healthy) trust_for(sync.next_within_us + core_.timing.timeout());
  }

  // An idle leader promises its next heartbeat only far ahead. A complaint cuts that short.
  void complaint() {
    deadline_ =
        std::min(deadline_, core_.now() + core_.tuning.heartbeat_us + core_.timing.timeout());
  }

 private:
  Core& core_;
  Micros deadline_ = 0;
};

}  // namespace stampede
