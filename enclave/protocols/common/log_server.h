// Gives this replica's log to one who catches up on it: a follower of its view, or the candidate
// that it promised. It lives as long as one promise, under which the log only grows.
#pragma once

#include "enclave/protocols/common/snapshot_sender.h"

namespace stampede {

class LogServer {
 public:
  explicit LogServer(Core& core) : core_(core), view_(core.promised) {}

  const ViewNumber& view() const { return view_; }

  void on_need(MemberIndex from, const Need& need);
  void on_compare(MemberIndex from, const Compare& compare);
  void on_pull(MemberIndex from, const SnapshotPull& pull);
  void on_ack(MemberIndex from, const Ack& ack);

  // Drops what peers no longer use, and gives the slot after which one still needs the entries.
  Slot step();

 private:
  struct Served {
    Slot pinned{UINT64_MAX};
    Micros heard_at = 0;
    uint64_t transfer = 0;
    std::unique_ptr<SnapshotSender> sender;
  };

  void pin(MemberIndex peer, Slot slot);

  Core& core_;
  const ViewNumber view_;
  std::array<Served, kMaxPlaces> peers_;
};

}  // namespace stampede
