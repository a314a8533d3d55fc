// The transport over a UDP socket. It needs no privileges.
//
// All packets of one flush() to one peer cross the kernel as one run (UDP GSO), and runs arrive
// whole (UDP GRO). The packets of a run must be of one size, so shorter ones are padded on the
// wire: see padding.h.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "enclave/wire/limits.h"
#include "host/transport/transport.h"
#include "host/transport/udp_address.h"

namespace stampede {

struct UdpOptions {
  // Port 0 takes a free port. With IP 0, address() names the interface that leads to the replicas.
  UdpAddress listen;
  std::optional<UdpAddress> group;           // Where group_peer() is.
  std::map<ReplicaId, UdpAddress> replicas;  // Any other end is client_peer(its.pack()).
  size_t packet_bytes = kDefaultPacketBytes;
  int socket_buffer_bytes = 16 << 20;  // Without CAP_NET_ADMIN, at most net.core.[rw]mem_max.
};

inline std::map<ReplicaId, UdpAddress> unpack(const std::vector<ReplicaAddress>& replicas) {
  std::map<ReplicaId, UdpAddress> addresses;
  for (const auto& [id, address] : replicas) addresses[id] = UdpAddress::unpack(address);
  return addresses;
}

// Throws std::system_error, with a line for the user, if the socket cannot be had.
std::unique_ptr<Transport> make_udp_transport(const UdpOptions& options);

}  // namespace stampede
