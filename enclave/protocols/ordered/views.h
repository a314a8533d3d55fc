// The ordered protocol from view to view: it holds the leader's or the follower's part, and says
// when the replica asks for a new view.
#pragma once

#include "enclave/protocols/common/view_change.h"
#include "enclave/protocols/ordered/follower.h"
#include "enclave/protocols/ordered/leader.h"

namespace stampede {

struct Views final : ViewChange {
  using ViewChange::ViewChange;

  // Each of these serves core.promised, and neither outlives it.
  std::unique_ptr<Leader> leader;
  std::unique_ptr<Follower> follower;

  void on_start_view(MemberIndex from, const StartView& start);
  void on_sync(MemberIndex from, const Sync& sync);

  void step();

 private:
  void begin_parts(MemberIndex leader_index) override;
  void end_parts() override;
  bool serves_log() const override { return leader != nullptr; }
  void on_standing(const Standing& standing) override;
  void poll();

  Micros next_request_at_ = 0;
};

}  // namespace stampede
