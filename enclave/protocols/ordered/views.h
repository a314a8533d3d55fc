// Moves a replica from view to view: it holds whichever parts the replica is playing now, ends them
// when it promises, and starts the next ones when it installs.
#pragma once

#include "enclave/protocols/common/candidate.h"
#include "enclave/protocols/common/catch_up.h"
#include "enclave/protocols/common/log_server.h"
#include "enclave/protocols/common/polling.h"
#include "enclave/protocols/ordered/follower.h"
#include "enclave/protocols/ordered/leader.h"

namespace stampede {

struct Views {
  explicit Views(Core& core) : core(core) {}

  Core& core;
  Suspicion suspicion{core};
  Acceptor acceptor{core, suspicion};

  // Each of these serves core.promised, and none outlives it.
  std::unique_ptr<Leader> leader;
  std::unique_ptr<Follower> follower;
  std::unique_ptr<Candidate> candidate;
  std::unique_ptr<CatchUp> catch_up;
  std::unique_ptr<LogServer> server;

  std::unique_ptr<Polling> polling;
  bool rolled_back = false;  // The last log that it could have led lacked a witnessed commit.

  // Rule 6: only the control plane's word makes a view out of nothing.
  void install_first_view(const WriteMark& start);

  void on_prepare(MemberIndex from, const Prepare& prepare);
  void on_start_view(MemberIndex from, const StartView& start);
  void on_sync(MemberIndex from, const Sync& sync);
  void on_too_old(MemberIndex from, const TooOld& too_old);

  void step();

 private:
  void end_parts_of_older_views();
  void install(const View& view, StartingLog log);
  void follow();
  void poll();
  void run();
  void lead(const LogChoice& choice);
  bool lacks(const WriteMark& mark, const StartingLog& log) const;

  ViewNumber parts_view_;
  View offered_;  // The view that a follower's catch-up is for.
  Micros next_request_at_ = 0;
};

}  // namespace stampede
