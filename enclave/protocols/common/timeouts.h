// A host's clock may race, so a timeout of the state machine, such as the expiry of a lease, enters
// the log only once the clocks of a commit quorum back it.
#pragma once

#include "enclave/protocols/common/core.h"

namespace stampede {

class Timeouts {
 public:
  explicit Timeouts(Core& core) : core_(core) {}

  void on_vote(MemberIndex from, const TimeoutVote& vote);

  // The record to put into the log, once there is one.
  std::optional<Bytes> step();
  // After the step's entries have run, since they may have set a deadline. It does nothing
  // until the entry at `after` has.
  void set_timer(Slot after);

 private:
  void ask();

  Core& core_;
  TimeoutQuery query_;
  std::array<uint64_t, kMaxPlaces> votes_{};
  MemberSet answered_ = 0;
  size_t skip_ = 0;  // Due timeouts that come before those of `query_`.
  Bytes oldest_;     // The oldest due timeout when it last asked.
  Micros asked_at_ = 0;
  bool collecting_ = false;
  std::vector<Bytes> due_;
};

TimeoutVote vote_on_timeouts(Core& core, const TimeoutQuery& query);

}  // namespace stampede
