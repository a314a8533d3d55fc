// Moves a replica from view to view, under any protocol: promises, the choice of a log, state
// transfer and the install. A protocol adds what it does within a view, and when it wants the next.
#pragma once

#include "enclave/protocols/common/candidate.h"
#include "enclave/protocols/common/catch_up.h"
#include "enclave/protocols/common/log_server.h"
#include "enclave/protocols/common/polling.h"

namespace stampede {

struct ViewChange {
  explicit ViewChange(Core& core) : core(core) {}
  virtual ~ViewChange() = default;

  Core& core;
  Suspicion suspicion{core};
  Acceptor acceptor{core, suspicion, [this](MemberIndex other) { return supports(other); }};

  // Each of these serves core.promised, and none outlives it.
  bool in_view = false;
  std::unique_ptr<Candidate> candidate;
  std::unique_ptr<CatchUp> catch_up;
  std::unique_ptr<LogServer> server;

  std::unique_ptr<Polling> polling;
  bool rolled_back = false;  // The last log that it could have led lacked a witnessed commit.

  // Rule 6: only the control plane's word makes a view out of nothing. False if it made none.
  bool install_first_view(const WriteMark& start);
  // The leader of `view` offers it. False if this replica neither has it nor works on it.
  bool join(MemberIndex from, const View& view);

  void on(MemberIndex from, const Need& need);
  void on(MemberIndex from, const TooOld& too_old);
  void on(MemberIndex from, const Standing& standing);
  void on(MemberIndex from, const Poll& poll) { acceptor.on_poll(from, poll); }
  void on(MemberIndex from, const PollReply& reply);
  void on(MemberIndex from, const Prepare& prepare);
  void on(MemberIndex from, const Promise& promise) const;
  void on(MemberIndex from, const Compare& compare);
  void on(MemberIndex from, const Compared& compared) const;
  void on(MemberIndex from, const SnapshotPull& pull);
  void on(MemberIndex from, const SnapshotPiece& piece) const;

  // Each is null unless this replica plays that part in `view`, towards `from`.
  CatchUp* catch_up_from(const ViewNumber& view, MemberIndex from) const;
  LogServer* server_for(const ViewNumber& view, MemberIndex from);

 protected:
  // It has installed core.view, or does so again over a snapshot.
  virtual void begin_parts(MemberIndex leader) = 0;
  virtual void end_parts() = 0;
  // Whether the members of the view that it has promised may fetch its log.
  virtual bool serves_log() const = 0;
  virtual void on_standing(const Standing& standing) = 0;
  // Whether it has cause to promise `other`, who may be this replica. Rule 10, unless replaced.
  virtual bool supports(MemberIndex other);
  // The protocol's own part of a new view.
  virtual void shape(View& /*view*/) {}

  // A step is these two, around the protocol's own. With a quorum willing, that may call stand().
  void begin_step();
  void end_step();
  bool quorum_is_willing(bool at_once);
  void stand(MemberSet unfit);
  void install(const View& view, StartingLog log);

 private:
  void leave_view();
  void end_parts_of_older_views();
  void follow();
  void run();
  void lead(const LogChoice& choice);
  bool lacks(const WriteMark& mark, const StartingLog& log) const;

  ViewNumber parts_view_;
  View offered_;  // The view that a follower's catch-up is for.
};

}  // namespace stampede
