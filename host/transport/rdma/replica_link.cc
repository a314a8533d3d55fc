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
  if (between_replicas) {
    pairing_.emplace([station, address] {
      return std::make_unique<RingConnection>(station.device, address.ip, station.counters);
    });
  }
  greet(true);
}

bool ReplicaLink::send(ByteView packet) {
  used_ = true;
  if (RingConnection* connection = writable()) return connection->send(packet);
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
  if (pairing_ && pairing_->finish_connecting()) greet(false);
  if (RingConnection* connection = writable()) connection->flush();
  if (used_ && now >= next_greeting_) {
    used_ = false;
    next_greeting_ = now + kGreetingPeriodUs;
    greet(true);
  }
}

void ReplicaLink::hear(const Greeting& greeting, Micros now) {
  datagram_queue_pair_ = greeting.datagram_queue_pair & kMulticastQueuePair;
  const bool has_news = pairing_ && pairing_->hear(greeting.terms, now);
  if (has_news || greeting.wants_answer) greet(false);
  for (const Bytes& packet : std::exchange(early_, {})) {
    if (!send(packet)) ++station_.counters.packets_dropped;
  }
}

void ReplicaLink::greet(bool wants_answer) {
  Greeting greeting{Greeting::kFormat, wants_answer};
  if (pairing_) greeting.terms = pairing_->terms();
  station_.greet(address_, greeting);
}

void ReplicaLink::receive(std::vector<ReceivedPacket>& packets, Micros now) {
  if (pairing_ && pairing_->replace_if_broken(now)) greet(true);
  if (RingConnection* connection = readable()) connection->receive(packets);
}

bool ReplicaLink::may_sleep(Micros now) {
  RingConnection* connection = readable();
  if (connection != nullptr && !connection->pair().may_sleep()) return false;
  return !pairing_ || !pairing_->is_due_for_replacement(now);
}

bool ReplicaLink::may_end() {
  return !pairing_ || !pairing_->connecting() || pairing_->finish_connecting();
}

}  // namespace stampede::rdma
