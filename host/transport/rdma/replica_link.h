// The way to one replica, from a client or from another replica, and how it is found and mended.
//
// While it has packets to send, an end greets the replica every so often. The answer names the
// replica's datagram queue pair, which is all that a client needs. Between replicas, greetings also
// carry the terms of a connection. Nothing here is trusted: a false greeting can only lose packets.
#pragma once

#include "host/transport/rdma/datagrams.h"
#include "host/transport/rdma/ring_connection.h"

namespace stampede::rdma {

struct Greeting {
  static constexpr uint32_t kFormat = 0x53545201;  // "STR", and the version.

  uint32_t format = kFormat;
  bool wants_answer = false;
  uint32_t datagram_queue_pair = 0;
  Terms terms;  // None to and from a client.
  STAMPEDE_FIELDS(format, wants_answer, datagram_queue_pair, terms)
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
  void hear(const Greeting& greeting, Micros now);
  void receive(std::vector<ReceivedPacket>& packets, Micros now);

  bool may_sleep(Micros now);
  // False while destroying the link would wait for a neighbour.
  bool may_end();
  UdpAddress address() const { return address_; }

 private:
  RingConnection* readable() const { return pairing_ ? pairing_->readable() : nullptr; }
  RingConnection* writable() const { return pairing_ ? pairing_->writable() : nullptr; }
  void greet(bool wants_answer);

  const Station station_;
  const UdpAddress address_;
  std::optional<uint32_t> datagram_queue_pair_;
  std::optional<Pairing<RingConnection>> pairing_;  // Between replicas alone.

  std::deque<Bytes> early_;  // The newest packets from before the first answer.
  bool used_ = false;        // Since the last greeting.
  Micros next_greeting_ = 0;
};

}  // namespace stampede::rdma
