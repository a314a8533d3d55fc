#include "xdp/software_path.h"

#include "host/transport/udp_transport.h"

namespace stampede {

void SoftwarePath::listen(UdpAddress address) {
  if (address.port == STAMPEDE_ROCE_PORT) {
    throw std::invalid_argument("the software sequencer cannot stamp RoCE: use XDP or P4");
  }
  UdpOptions options;
  options.listen = address;
  options.packet_bytes = kMaxPacketBytes;
  std::unique_ptr<Transport> socket = make_udp_transport(options);
  poller_.watch(socket->fd(), flag_);
  sockets_[address.pack()] = std::move(socket);
}

void SoftwarePath::relay() {
  for (const auto& [address, socket] : sockets_) {
    const stampede_endpoint to = to_endpoint(UdpAddress::unpack(address));
    for (const ReceivedPacket& packet : socket->receive()) {
      ++outcomes_[relay_packet(*socket, to, packet)];
    }
    socket->flush();
  }
}

stampede_outcome SoftwarePath::relay_packet(Transport& socket, stampede_endpoint to,
                                            ReceivedPacket packet) {
  uint8_t* header = packet.data;
  if (packet.size < STAMPEDE_HEADER_BYTES || packet.size > kMaxPacketBytes ||
      !stampede_is_header(header)) {
    return STAMPEDE_MALFORMED;
  }
  const auto found = groups_.find(GroupId{stampede_group_id(header)});
  if (found == groups_.end() || !stampede_is_at(&found->second, to)) return STAMPEDE_UNKNOWN_GROUP;
  stampede_group& group = found->second;
  const stampede_outcome outcome = stampede_sequence(&group, header);
  if (outcome != STAMPEDE_STAMPED) return outcome;

  for (size_t i = 0; i < group.member_count; ++i) {
    const stampede_endpoint member = group.members[i].endpoint;
    socket.send(client_peer(UdpAddress{ntohl(member.ip), ntohs(member.port)}.pack()),
                packet.view());
  }
  return STAMPEDE_STAMPED;
}

}  // namespace stampede
