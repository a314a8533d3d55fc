// One life of a reliable connection between two replicas, each writing into the other's ring.
//
// A flush is as a rule one RDMA write. Its immediate value says where the batch is, and wakes the
// receiver. Once broken, a connection is replaced, with new memory and new keys.
#pragma once

#include "host/transport/rdma/batches.h"
#include "host/transport/rdma/queue_pair.h"

namespace stampede::rdma {

// What the other end needs to connect.
struct Offer {
  uint64_t life = 0;  // Random, and never 0. Its low bits are the first packet sequence number.
  uint32_t queue_pair = 0;
  uint64_t ring_address = 0;
  uint32_t ring_key = 0;
  uint8_t mtu = 0;  // An ibv_mtu.
  STAMPEDE_FIELDS(life, queue_pair, ring_address, ring_key, mtu)
};

class RingConnection {
 public:
  RingConnection(const Device& device, TransportCounters& counters);

  const Offer& offer() const { return ours_; }
  uint64_t peer_life() const { return theirs_.life; }  // 0 until connect().
  void connect(uint32_t ip, const Offer& theirs);

  // Once both ends have connected. False if the packet was dropped.
  bool send(ByteView packet);
  void flush();
  // Gives credit for the packets of the last call, and adds what has arrived to `packets`.
  void receive(std::vector<ReceivedPacket>& packets);

  QueuePair& pair() { return pair_; }
  bool broken() const { return lied_ || pair_.broken(); }

 private:
  ibv_send_wr& queue_write(size_t offset, size_t size);
  void read_credit();
  void give_credit();

  const Device& device_;
  TransportCounters& counters_;
  // Each is a ring and then a credit: the one that we give, and the one that we are given.
  Region outgoing_;
  Region incoming_;
  QueuePair pair_;
  Offer ours_;
  Offer theirs_;
  BatchWriter writer_;
  bool lied_ = false;

  uint64_t batches_read_ = 0;
  size_t uncredited_batches_ = 0;
  size_t uncredited_bytes_ = 0;
};

}  // namespace stampede::rdma
