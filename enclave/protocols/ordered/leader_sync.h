// Rule 3 on the leader: heartbeats, the slow commit, and what they show of each follower.
#pragma once

#include "enclave/protocols/common/core.h"

namespace stampede {

class LeaderSync {
 public:
  explicit LeaderSync(Core& core);

  void on_ack(MemberIndex from, const Ack& ack);
  // A client needs the slow commit now.
  void hurry() { hurry_ = true; }

  // Each follower gets a Sync in the next step.
  void tell_all();

  // `busy_at`: when a client was last served. `blocking`: followers that fail in other ways.
  void step(Micros busy_at, MemberSet blocking);

  // It hears a quorum, and its own disk works.
  bool healthy() const { return healthy_; }
  // A quorum has the view on disk.
  bool established() const { return established_; }
  // The followers that answer, have the view, and keep up.
  MemberSet fit() const { return fit_; }
  // Those of them whose log is close behind.
  MemberSet caught_up() const { return caught_up_; }
  // The followers that have had time to be so, and are not.
  MemberSet failed() const { return failed_; }

 private:
  struct Follower {
    bool installed = false;
    bool disk_ok = true;
    bool wants_sync = true;
    std::optional<Slot> synced;
    Slot end{};
    Slot pushed{};

    Micros sent_at = 0;
    bool expects_soon = false;  // The last Sync promised the next within a busy heartbeat.
    Slot sent_end{};
    Slot sent_commit{};
    Micros stale_since = 0;       // Since when the last Sync is out of date, or 0.
    Micros unanswered_since = 0;  // Or 0.

    // It is stalled if it has not synced `goal` a while after `goal_set_at`.
    Slot goal{};
    Micros goal_set_at = 0;
  };

  void advance_commit();
  void judge_followers(MemberSet blocking);
  bool answers(MemberIndex index);
  void push_entries(MemberIndex index);
  void send_sync(MemberIndex index, bool busy);

  Core& core_;
  std::array<Follower, kMaxPlaces>
      followers_;  // By MemberIndex. The leader's own has only `synced`.
  bool hurry_ = false;
  bool healthy_ = true;
  bool established_ = false;
  MemberSet fit_ = 0;
  MemberSet caught_up_ = 0;
  MemberSet failed_ = 0;
  Slot own_goal_{};
  Micros own_goal_set_at_;
};

}  // namespace stampede
