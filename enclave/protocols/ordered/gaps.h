// Rule 4: what the leader and a fast-set follower do about a packet that the leader lacks.
#pragma once

#include "enclave/protocols/ordered/normal_case.h"

namespace stampede {

class LeaderGaps {
 public:
  LeaderGaps(Core& core, NormalCase& normal)
      : core_(core),
        normal_(normal),
        fast_followers_(core.fast_followers()),
        announced_through_(core.log.end()) {}

  void on_entry(MemberIndex from, const Entry& entry);
  void on_agree(MemberIndex from, const GapAgree& agree);
  // Slots that the log does not have yet are sent once it does.
  void on_need(MemberIndex from, const Need& need);

  // Before the normal case appends: asks about gaps, and makes no-ops of those that all agreed on.
  void settle();
  // After it: tells the followers what went into the slots that they wait for.
  void announce();

  // The followers that have long left the oldest gap unanswered, and so hold up the log.
  MemberSet blocking();

 private:
  Core& core_;
  NormalCase& normal_;
  const MemberSet fast_followers_;
  Slot announced_through_;
};

// The follower sends the packets that it has, and agrees to wait for the others.
void answer_gap_query(Core& core, Window& window, MemberIndex leader, const GapQuery& query);

}  // namespace stampede
