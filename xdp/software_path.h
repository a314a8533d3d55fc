// The data path as a relay over UDP sockets. It needs no privileges.
#pragma once

#include <memory>

#include "host/transport/poller.h"
#include "host/transport/transport.h"
#include "xdp/sequencer.h"

namespace stampede {

class SoftwarePath final : public DataPath {
 public:
  // Its sockets raise `flag` in `poller`.
  SoftwarePath(Poller& poller, Poller::Flags flag) : poller_(poller), flag_(flag) {}

  // Stamps and sends on one batch from each socket.
  void relay();

  void listen(UdpAddress address) override;
  void stop_listening(UdpAddress address) override { sockets_.erase(address.pack()); }
  void install(const GroupPlan& plan) override { groups_[plan.id] = to_group(plan); }
  void uninstall(GroupId group) override { groups_.erase(group); }
  uint64_t next_number(GroupId group) const override { return groups_.at(group).next_number; }
  Outcomes outcomes() const override { return outcomes_; }

 private:
  stampede_outcome relay_packet(Transport& socket, stampede_endpoint to, ReceivedPacket packet);

  Poller& poller_;
  const Poller::Flags flag_;
  std::map<uint64_t, std::unique_ptr<Transport>> sockets_;  // By packed address.
  std::map<GroupId, stampede_group> groups_;
  Outcomes outcomes_{};
};

}  // namespace stampede
