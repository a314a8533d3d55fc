#include "host/transport/rdma/replica_link.h"

#include <sys/socket.h>

#include <utility>

namespace stampede::rdma {
namespace {

constexpr Micros kGreetingPeriodUs = 100'000;
constexpr size_t kMaxEarlyPackets = 64;

}  // namespace

void Station::greet(UdpAddress to, Greeting greeting) const {
  greeting.datagram_queue_pair = datagrams.number();
  const Bytes message = encode(greeting);
  const sockaddr_in address = to.to_socket();
  sendto(greeting_socket, message.data(), message.size(), 0,
         reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

ReplicaLink::ReplicaLink(const Station& station, UdpAddress address, bool between_replicas)
    : station_(station), address_(address) {
  if (between_replicas) start_over();
  greet(true);
}

bool ReplicaLink::send(ByteView packet) {
  used_ = true;
  if (both_connected_) return connection_->send(packet);
  if (datagram_queue_pair_) {
    return station_.datagrams.send({address_.ip, *datagram_queue_pair_}, packet);
  }
  if (early_.size() == kMaxEarlyPackets) {
    early_.pop_front();
    ++station_.counters.packets_dropped;
  }
  early_.push_back(packet.copy());
  return true;
}

void ReplicaLink::flush(Micros now) {
  if (both_connected_) connection_->flush();
  if (used_ && now >= next_greeting_) {
    used_ = false;
    next_greeting_ = now + kGreetingPeriodUs;
    greet(true);
  }
}

void ReplicaLink::hear(const Greeting& greeting) {
  datagram_queue_pair_ = greeting.datagram_queue_pair & kMulticastQueuePair;
  const bool changed = connection_ && greeting.offer.life != 0 && negotiate(greeting);
  if (changed || greeting.wants_answer) greet(false);
  for (const Bytes& packet : std::exchange(early_, {})) send(packet);
}

// An offer is taken only from an end that is free, or has taken ours. Otherwise two ends that had
// both started over would go on answering each other's stale offers. True if ours has news.
bool ReplicaLink::negotiate(const Greeting& greeting) {
  const bool outlived =
      connection_->peer_life() != 0 && connection_->peer_life() != greeting.offer.life;
  if (outlived) start_over();
  const bool has_taken_ours = greeting.taken_life == connection_->offer().life;
  const bool takes = connection_->peer_life() == 0 && (has_taken_ours || greeting.taken_life == 0);
  if (takes) connection_->connect(address_.ip, greeting.offer);
  both_connected_ = both_connected_ || has_taken_ours;
  return outlived || takes;
}

void ReplicaLink::start_over() {
  both_connected_ = false;
  connection_.emplace(station_.device, station_.counters);
}

void ReplicaLink::greet(bool wants_answer) {
  Greeting greeting{Greeting::kFormat, wants_answer};
  if (connection_) {
    greeting.offer = connection_->offer();
    greeting.taken_life = connection_->peer_life();
  }
  station_.greet(address_, greeting);
}

void ReplicaLink::receive(std::vector<ReceivedPacket>& packets) {
  if (!connection_) return;
  if (connection_->broken()) {
    start_over();
    used_ = true;  // So that a flush greets, at the usual pace.
  }
  connection_->receive(packets);
}

bool ReplicaLink::may_sleep() {
  return !connection_ || (connection_->pair().may_sleep() && !connection_->broken());
}

}  // namespace stampede::rdma
