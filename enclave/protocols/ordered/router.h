// Hands each verified message to the part of the replica that it is for, or drops it if that part
// has ended or belongs to another view.
#pragma once

#include "enclave/protocols/ordered/views.h"

namespace stampede {

class Router final : public ShieldSink {
 public:
  Router(Core& core, Views& views) : core_(core), views_(views) {}

  void on_stamped(const Stamped& packet) override;
  void on_direct_request(ByteView record) override;
  void on_client_messages(const Caller& caller, ByteView messages) override;
  void on_peer_messages(MemberIndex from, ByteView messages) override;

 private:
  void on(const Caller& caller, const Locate& locate);
  void on(const Caller& caller, const Fetch& fetch);
  void on(const Caller& caller, const AwaitWrite& await);
  void tell_view(const ReturnAddress& client, const std::optional<WriteMark>& committed = {});

  void on(MemberIndex from, const Entry& entry);
  void on(MemberIndex from, const Sync& sync) { views_.on_sync(from, sync); }
  void on(MemberIndex from, const Ack& ack);
  void on(MemberIndex from, const Need& need);
  void on(MemberIndex from, const TooOld& too_old);
  void on(MemberIndex from, const GapQuery& query);
  void on(MemberIndex from, const GapAgree& agree);
  void on(MemberIndex from, const Standing& standing);
  void on(MemberIndex from, const Poll& poll) { views_.acceptor.on_poll(from, poll); }
  void on(MemberIndex from, const PollReply& reply);
  void on(MemberIndex from, const Prepare& prepare) { views_.on_prepare(from, prepare); }
  void on(MemberIndex from, const Promise& promise);
  void on(MemberIndex from, const StartView& start) { views_.on_start_view(from, start); }
  void on(MemberIndex from, const Compare& compare);
  void on(MemberIndex from, const Compared& compared);
  void on(MemberIndex from, const SnapshotPull& pull);
  void on(MemberIndex from, const SnapshotPiece& piece);
  void on(MemberIndex from, const TimeoutQuery& query);
  void on(MemberIndex from, const TimeoutVote& vote);

  // Each is null unless this replica plays that part in `view`, towards `from`.
  Leader* leader(const ViewNumber& view);
  Follower* follower(const ViewNumber& view, MemberIndex from);
  CatchUp* catch_up(const ViewNumber& view, MemberIndex from);
  LogServer* server(const ViewNumber& view, MemberIndex from);

  Core& core_;
  Views& views_;
};

}  // namespace stampede
