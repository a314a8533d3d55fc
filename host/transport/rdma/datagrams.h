// Unreliable datagrams: one queue pair that reaches the group, every client and every replica.
#pragma once

#include "host/transport/rdma/queue_pair.h"
#include "host/transport/rdma/routes.h"

namespace stampede::rdma {

// An IP address and a queue pair number, in the 56 bits of a client's Peer.
struct Endpoint {
  uint32_t ip = 0;
  uint32_t queue_pair = 0;

  static Endpoint unpack(uint64_t bits) {
    return {static_cast<uint32_t>(bits >> 24), static_cast<uint32_t>(bits & 0xffffff)};
  }
  uint64_t pack() const { return uint64_t{ip} << 24 | queue_pair; }
};

constexpr uint32_t kMulticastQueuePair = 0xffffff;

class Datagrams {
 public:
  Datagrams(const Device& device, TransportCounters& counters);
  ~Datagrams();

  void join(uint32_t group_ip);

  // The packet is of at most the MTU. False if it was dropped.
  bool send(Endpoint to, ByteView packet) { return send(routes_, to, packet); }
  // For an address that a client has named. However many there are, they hold up no other.
  bool reply(Endpoint to, ByteView packet);
  // Takes back the buffers of the last call, and adds what has arrived to `packets`. What is
  // larger than the MTU is cut to it.
  void receive(std::vector<ReceivedPacket>& packets);

  QueuePair& pair() { return pair_; }
  uint32_t number() const { return pair_.get()->qp_num; }

 private:
  using Table = Routes<Owned<ibv_ah>>;

  Owned<ibv_ah> resolve(uint32_t ip) const;
  bool send(Table& routes, Endpoint to, ByteView packet);
  bool start();
  void offer(uint64_t slot);

  const Device& device_;
  TransportCounters& counters_;
  const size_t receive_slot_bytes_;
  const Domain domain_;
  Region outgoing_;
  Region incoming_;
  Region overflow_;  // Shared by all receives, and never read.
  Table routes_;
  Table client_routes_;
  QueuePair pair_;
  std::optional<ibv_gid> joined_;
  std::vector<uint64_t> lent_slots_;
};

}  // namespace stampede::rdma
