// One life of a reliable connection between two replicas, each writing into the other's ring.
//
// A flush is as a rule one RDMA write. Its immediate value says where it went, and wakes the
// receiver. Once broken, a connection is replaced, with new memory and new keys.
#pragma once

#include <future>

#include "host/transport/rdma/batches.h"
#include "host/transport/rdma/pairing.h"
#include "host/transport/rdma/queue_pair.h"

namespace stampede::rdma {

class RingConnection {
 public:
  RingConnection(const Device& device, uint32_t peer_ip, TransportCounters& counters);
  ~RingConnection() { ++counters_.connections_lost; }

  const Offer& offer() const { return ours_; }
  uint64_t peer_life() const { return theirs_.life; }  // 0 until connect().

  // Another thread connects, because the kernel waits up to a second for the neighbour. Meanwhile
  // nothing may be sent or received, and destroying the connection waits too.
  void connect(const Offer& theirs);
  bool connecting() const { return connecting_.valid(); }
  // True at the first call after that thread is done.
  bool finish_connecting();

  // Once both ends have connected. False if the packet was dropped.
  bool send(ByteView packet);
  void flush();
  // Gives credit for the packets of the last call, and adds what has arrived to `packets`.
  void receive(std::vector<ReceivedPacket>& packets);

  const Domain& domain() const { return domain_; }
  QueuePair& pair() { return pair_; }
  void abandon() { abandoned_ = true; }
  bool broken() const { return abandoned_ || pair_.broken(); }

 private:
  void queue_write(size_t offset, size_t size);
  void read_credit();
  void give_credit();

  const ibv_ah_attr path_;
  TransportCounters& counters_;
  const Domain domain_;
  // Each is a ring and then a credit: the one that we give, and the one that we are given.
  Region outgoing_;
  Region incoming_;
  QueuePair pair_;
  Offer ours_;
  Offer theirs_;
  BatchWriter writer_;
  bool abandoned_ = false;

  uint64_t batches_read_ = 0;
  size_t uncredited_batches_ = 0;
  size_t uncredited_bytes_ = 0;

  std::future<bool> connecting_;  // Last, so that its thread ends before the queue pair does.
};

}  // namespace stampede::rdma
