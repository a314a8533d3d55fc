// Rules 3 and 4 on a follower: matches its log to the leader's, and asks for what it lacks.
#pragma once

#include "enclave/protocols/common/suspicion.h"
#include "enclave/protocols/ordered/normal_case.h"

namespace stampede {

class FollowerSync {
 public:
  FollowerSync(Core& core, NormalCase& normal, Suspicion& suspicion, MemberIndex leader);

  void on_sync(const Sync& sync);
  void on_entry(const Entry& entry);
  // A client says that it gets no answers. The leader then has a while to commit something.
  void on_complaint();

  // Its log is not the leader's. It appends nothing more in this view.
  bool diverged() const { return diverged_; }

  void step();

 private:
  void match(const LogPoint& point);
  void append_cached(const LogPoint& point);
  void distrust_cache(Slot through);
  void ask_for_missing();
  void acknowledge();

  Core& core_;
  NormalCase& normal_;
  Suspicion& suspicion_;
  const MemberIndex leader_;
  const bool fast_;

  // Two ends of the leader's log that this one has not reached. Were the older one given up for
  // each newer one, a follower that trails would never check any.
  std::optional<LogPoint> target_;
  std::optional<LogPoint> next_target_;
  Slot leader_end_{};
  Slot leader_commit_{};
  bool diverged_ = false;
  std::vector<Digest> digests_;

  bool ack_due_ = true;
  Micros echo_ = 0;
  std::optional<Slot> acknowledged_;

  std::optional<Slot> awaited_commit_;
  Micros complained_at_ = 0;
};

}  // namespace stampede
