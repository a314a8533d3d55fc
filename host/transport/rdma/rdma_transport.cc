#include "host/transport/rdma/rdma_transport.h"

#include <sys/socket.h>

#include <algorithm>

#include "host/transport/poller.h"
#include "host/transport/rdma/replica_link.h"
#include "host/transport/udp_socket.h"

namespace stampede::rdma {
namespace {

enum : Poller::Flags { kCompletion = 1, kGreeting = 2 };

constexpr int kGreetingBufferBytes = 256 << 10;
constexpr size_t kGreetingsAtOnce = 32;

uint32_t own_ip(const UdpOptions& addresses) {
  if (addresses.listen.ip != 0 || addresses.replicas.empty()) return addresses.listen.ip;
  return source_ip_towards(addresses.replicas.begin()->second);
}

class RdmaTransport final : public Transport {
 public:
  RdmaTransport(const UdpOptions& addresses, const RdmaOptions& options)
      : ip_(own_ip(addresses)),
        group_(addresses.group),
        self_(options.self),
        poll_us_(options.poll_us),
        device_(ip_, options),
        socket_(listen_on({ip_, addresses.listen.port}, kGreetingBufferBytes)),
        datagrams_(device_, counters_) {
    if (group_ && !IN_MULTICAST(group_->ip)) {
      throw std::runtime_error("over RDMA the group's address must be IP multicast, not " +
                               group_->text());
    }
    // A replica's host is not told the cluster's packet size.
    if (!options.self && addresses.packet_bytes > device_.mtu_bytes()) {
      throw std::runtime_error("packets of " + std::to_string(addresses.packet_bytes) +
                               " bytes exceed the RDMA MTU of " +
                               std::to_string(device_.mtu_bytes()));
    }
    if (options.self && group_) join();
    link_to(addresses.replicas);
    poller_.watch(device_.events()->fd, kCompletion);
    poller_.watch(socket_.get(), kGreeting);
  }

  void send(Peer to, ByteView packet) override {
    const bool sent = !packet.empty() && packet.size() <= device_.mtu_bytes() && route(to, packet);
    ++(sent ? counters_.packets_sent : counters_.packets_dropped);
  }

  void set_replicas(const std::vector<ReplicaAddress>& replicas) override {
    if (!replicas.empty()) link_to(unpack(replicas));
  }

  void flush() override {
    datagrams_.pair().post();
    const Micros now = monotonic_us();
    for (auto& [id, link] : links_) link.flush(now);
    ending_.remove_if([](const Links::node_type& link) { return link.mapped().may_end(); });
  }

  const std::vector<ReceivedPacket>& receive() override {
    const Poller::Flags ready = poller_.wait(0, 0);
    const Micros now = monotonic_us();
    if ((ready & kCompletion) != 0) QueuePair::take_events(device_);
    if ((ready & kGreeting) != 0) hear_greetings(now);
    packets_.clear();
    datagrams_.receive(packets_);
    for (auto& [id, link] : links_) link.receive(packets_, now);
    if (!packets_.empty()) poll_until_ = now + poll_us_;
    counters_.packets_received += packets_.size();
    return packets_;
  }

  bool may_sleep() override {
    // Buffers and credit go back at the next receive(), so one follows every batch.
    const Micros now = monotonic_us();
    if (!packets_.empty() || now < poll_until_) return false;
    return datagrams_.pair().may_sleep() && !datagrams_.pair().broken() &&
           std::all_of(links_.begin(), links_.end(),
                       [now](auto& entry) { return entry.second.may_sleep(now); });
  }

  int fd() const override { return poller_.fd(); }
  uint64_t address() const override { return Endpoint{ip_, datagrams_.number()}.pack(); }
  const TransportCounters& counters() const override { return counters_; }

 private:
  using Links = std::map<ReplicaId, ReplicaLink>;

  void link_to(const std::map<ReplicaId, UdpAddress>& replicas) {
    for (auto link = links_.begin(); link != links_.end();) {
      const auto wanted = replicas.find(link->first);
      const bool stays =
          wanted != replicas.end() && wanted->second.pack() == link->second.address().pack();
      const auto current = link++;
      if (!stays) ending_.push_back(links_.extract(current));
    }
    for (const auto& [id, address] : replicas) {
      if (id != self_) links_.try_emplace(id, station_, address, self_.has_value());
    }
  }

  // The device delivers the group to our queue pair, but it is the IP stack that tells the network.
  void join() {
    const ip_mreq membership{{htonl(group_->ip)}, {htonl(ip_)}};
    or_throw(
        setsockopt(socket_.get(), IPPROTO_IP, IP_ADD_MEMBERSHIP, &membership, sizeof membership),
        "cannot join " + group_->text());
    datagrams_.join(group_->ip);
  }

  bool route(Peer to, ByteView packet) {
    switch (peer_kind(to)) {
      case PeerKind::kClient:
        return datagrams_.reply(Endpoint::unpack(peer_address(to)), packet);
      case PeerKind::kGroup:
        return group_ && datagrams_.send({group_->ip, kMulticastQueuePair}, packet);
      case PeerKind::kReplica:
        const auto found = links_.find(static_cast<ReplicaId>(peer_address(to)));
        return found != links_.end() && found->second.send(packet);
    }
    return false;
  }

  void hear_greetings(Micros now) {
    for (size_t i = 0; i < kGreetingsAtOnce; ++i) {
      std::array<uint8_t, 128> message;
      sockaddr_in source{};
      socklen_t source_size = sizeof source;
      const ssize_t size = recvfrom(socket_.get(), message.data(), message.size(), 0,
                                    reinterpret_cast<sockaddr*>(&source), &source_size);
      if (size < 0) return;
      Greeting greeting;
      if (decode({message.data(), static_cast<size_t>(size)}, greeting) &&
          greeting.format == Greeting::kFormat) {
        hear(UdpAddress::from_socket(source), greeting, now);
      }
    }
  }

  void hear(UdpAddress from, const Greeting& greeting, Micros now) {
    for (auto& [id, link] : links_) {
      if (link.address().pack() == from.pack()) return link.hear(greeting, now);
    }
    if (greeting.wants_answer) station_.greet(from, {});
  }

  const uint32_t ip_;
  const std::optional<UdpAddress> group_;
  const std::optional<ReplicaId> self_;
  const Micros poll_us_;
  TransportCounters counters_;
  const Device device_;
  const Descriptor socket_;
  Datagrams datagrams_;
  const Station station_{device_, datagrams_, socket_.get(), counters_};
  Links links_;
  std::list<Links::node_type> ending_;
  Poller poller_;
  std::vector<ReceivedPacket> packets_;
  Micros poll_until_ = 0;
};

}  // namespace
}  // namespace stampede::rdma

std::unique_ptr<stampede::Transport> stampede::make_rdma_transport(const UdpOptions& addresses,
                                                                   const RdmaOptions& options) {
  return std::make_unique<rdma::RdmaTransport>(addresses, options);
}
