// Drives the ordered protocol. It hands each verified message to the part of the replica that it is
// for, or drops it if that part has ended or belongs to another view.
#pragma once

#include "enclave/protocols/common/driver.h"
#include "enclave/protocols/ordered/views.h"

namespace stampede {

class Router final : public Driver {
 public:
  using Driver::Driver;

  void start() override;
  void step() override { views_.step(); }
  const ViewChange& views() const override { return views_; }
  void describe(ReplicaStatus& status) const override;

  void on_stamped(const Stamped& packet) override;
  void on_direct_request(ByteView record) override;
  void on_peer_messages(MemberIndex from, ByteView messages) override;

 private:
  bool acts() const override { return views_.in_view; }
  void on_complaint() override;
  void on_fetch(const Caller& caller, const Fetch& fetch) override;
  void on_await(const Caller& caller, const AwaitWrite& await) override;

  void on(MemberIndex from, const Entry& entry);
  void on(MemberIndex from, const Sync& sync) { views_.on_sync(from, sync); }
  void on(MemberIndex from, const Ack& ack);
  void on(MemberIndex from, const Need& need);
  void on(MemberIndex from, const GapQuery& query);
  void on(MemberIndex from, const GapAgree& agree);
  void on(MemberIndex from, const StartView& start) { views_.on_start_view(from, start); }
  void on(MemberIndex from, const TimeoutQuery& query);
  void on(MemberIndex from, const TimeoutVote& vote);
  template <class Message>
  void on(MemberIndex from, const Message& message) {
    views_.on(from, message);
  }

  // Each is null unless this replica plays that part in `view`, towards `from`.
  Leader* leader(const ViewNumber& view);
  Follower* follower(const ViewNumber& view, MemberIndex from);

  Views views_{core_};
};

}  // namespace stampede
