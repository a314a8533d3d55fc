// The way to one replica, from a client or from another replica, and how it is found and mended.
//
// While it has packets to send, an end greets the replica every so often. The answer names the
// replica's datagram queue pair, which is all that a client needs. Between replicas, a greeting
// also offers a connection, and names the offer that its sender has taken. Nothing here is trusted:
// a false greeting can only lose packets.
#pragma once

#include "host/transport/rdma/datagrams.h"
#include "host/transport/rdma/ring_connection.h"

namespace stampede::rdma {

struct Greeting {
  static constexpr uint32_t kFormat = 0x53545201;  // "STR", and the version.

  uint32_t format = kFormat;
  bool wants_answer = false;
  uint32_t datagram_queue_pair = 0;
  Offer offer;              // Its `life` is 0 to and from a client.
  uint64_t taken_life = 0;  // 0 if it has taken none.
  STAMPEDE_FIELDS(format, wants_answer, datagram_queue_pair, offer, taken_life)
};

// What all the links of one transport share.
struct Station {
  const Device& device;
  Datagrams& datagrams;
  int greeting_socket;
  TransportCounters& counters;

  void greet(UdpAddress to, Greeting greeting) const;
};

class ReplicaLink {
 public:
  ReplicaLink(const Station& station, UdpAddress address, bool between_replicas);

  // False if the packet was dropped.
  bool send(ByteView packet);
  void flush(Micros now);
  // These two may replace the connection, whose packets must no longer be in use.
  void hear(const Greeting& greeting);
  void receive(std::vector<ReceivedPacket>& packets);

  bool may_sleep();
  UdpAddress address() const { return address_; }

 private:
  bool negotiate(const Greeting& greeting);
  void start_over();
  void greet(bool wants_answer);

  const Station station_;
  const UdpAddress address_;
  std::optional<uint32_t> datagram_queue_pair_;
  std::optional<RingConnection> connection_;  // Between replicas alone.
  bool both_connected_ = false;

  std::deque<Bytes> early_;  // The newest packets from before the first answer.
  bool used_ = false;        // Since the last greeting.
  Micros next_greeting_ = 0;
};

}  // namespace stampede::rdma
