#include "host/transport/udp_transport.h"

#include "host/transport/descriptor.h"
#include "host/transport/udp_receiver.h"
#include "host/transport/udp_sender.h"

namespace stampede {
namespace {

Descriptor open_socket() {
  return Descriptor(or_throw(socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                             "cannot open a UDP socket"));
}

UdpAddress local_address(const Descriptor& socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  or_throw(getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size),
           "cannot read a socket's address");
  return UdpAddress::from_socket(address);
}

// Asks the routing table, and sends nothing.
uint32_t source_ip_towards(UdpAddress peer) {
  const Descriptor probe = open_socket();
  const sockaddr_in address = peer.to_socket();
  or_throw(connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
           "no route to " + peer.text());
  return local_address(probe).ip;
}

Descriptor listen_on(const UdpOptions& options) {
  Descriptor socket = open_socket();
  const int bytes = options.socket_buffer_bytes;
  for (const auto& [privileged, capped] :
       {std::pair(SO_RCVBUFFORCE, SO_RCVBUF), std::pair(SO_SNDBUFFORCE, SO_SNDBUF)}) {
    if (setsockopt(socket.get(), SOL_SOCKET, privileged, &bytes, sizeof bytes) != 0) {
      setsockopt(socket.get(), SOL_SOCKET, capped, &bytes, sizeof bytes);
    }
  }
  const sockaddr_in address = options.listen.to_socket();
  or_throw(bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
           "cannot listen on " + options.listen.text());
  return socket;
}

class UdpTransport final : public Transport {
 public:
  explicit UdpTransport(const UdpOptions& options)
      : options_(options),
        socket_(listen_on(options)),
        address_(local_address(socket_)),
        sender_(socket_.get(), options.packet_bytes, counters_),
        receiver_(socket_.get(), counters_) {
    if (address_.ip == 0 && !options.replicas.empty()) {
      address_.ip = source_ip_towards(options.replicas.begin()->second);
    }
  }

  void send(Peer to, ByteView packet) override {
    const std::optional<UdpAddress> address = resolve(to);
    if (address && !packet.empty() && packet.size() <= options_.packet_bytes) {
      sender_.queue(*address, packet);
    } else {
      ++counters_.packets_dropped;
    }
  }
  void flush() override { sender_.flush(); }
  const std::vector<ReceivedPacket>& receive() override { return receiver_.receive(); }
  bool may_sleep() override { return receiver_.drained(); }
  int fd() const override { return socket_.get(); }
  uint64_t address() const override { return address_.pack(); }
  const TransportCounters& counters() const override { return counters_; }

 private:
  std::optional<UdpAddress> resolve(Peer peer) const {
    switch (peer_kind(peer)) {
      case PeerKind::kClient:
        return UdpAddress::unpack(peer_address(peer));
      case PeerKind::kGroup:
        return options_.group;
      case PeerKind::kReplica:
        const auto found = options_.replicas.find(static_cast<ReplicaId>(peer_address(peer)));
        if (found != options_.replicas.end()) return found->second;
    }
    return std::nullopt;
  }

  const UdpOptions options_;
  const Descriptor socket_;
  UdpAddress address_;
  TransportCounters counters_;
  UdpSender sender_;
  UdpReceiver receiver_;
};

}  // namespace

std::unique_ptr<Transport> make_udp_transport(const UdpOptions& options) {
  STAMPEDE_CHECK(options.packet_bytes <= kMaxPacketBytes);
  return std::make_unique<UdpTransport>(options);
}

}  // namespace stampede
