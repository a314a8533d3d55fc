#include "host/transport/udp_transport.h"

#include "host/transport/udp_receiver.h"
#include "host/transport/udp_sender.h"
#include "host/transport/udp_socket.h"

namespace stampede {
namespace {

class UdpTransport final : public Transport {
 public:
  explicit UdpTransport(const UdpOptions& options)
      : options_(options),
        socket_(listen_on(options.listen, options.socket_buffer_bytes)),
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
  void set_replicas(const std::vector<ReplicaAddress>& replicas) override {
    if (!replicas.empty()) options_.replicas = unpack(replicas);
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

  UdpOptions options_;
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
