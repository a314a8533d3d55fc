// A replica's part while it follows in one view. It ends with the replica's next promise.
#pragma once

#include "enclave/protocols/ordered/follower_sync.h"
#include "enclave/protocols/ordered/gaps.h"

namespace stampede {

class Follower {
 public:
  Follower(Core& core, Suspicion& suspicion, MemberIndex leader)
      : core_(core), leader_(leader), sync_(core, normal_, suspicion, leader) {}

  void on_stamped(const Stamped& packet) {
    if (packet.stamp.epoch == core_.view.epoch) normal_.on_stamped(packet);
  }
  void on_gap_query(const GapQuery& query) {
    answer_gap_query(core_, normal_.window(), leader_, query);
  }
  FollowerSync& sync() { return sync_; }

  void step() {
    if (!sync_.diverged()) normal_.step();
    const bool full = !normal_.has_room();
    sync_.step();
    replies_.step();
    // Rule 8: a follower executes committed entries only.
    core_.execute_to(core_.commit);
    if (full && normal_.has_room()) core_.clock.wake_now();
  }

 private:
  Core& core_;
  const MemberIndex leader_;
  Replies replies_{core_};
  NormalCase normal_{core_, replies_};
  FollowerSync sync_;
};

}  // namespace stampede
