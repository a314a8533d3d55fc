// The transport over RoCEv2 verbs. See docs/rdma.md.
//
// The group, clients and replies use unreliable datagrams. Replicas write into each other's rings
// over reliable connections. Ends find each other's queue pairs by greetings on the replicas' UDP
// ports, which carry no packet.
#pragma once

#include "host/transport/udp_transport.h"

namespace stampede {

struct RdmaOptions {
  // What is not set is discovered from the IP address of `listen`.
  std::string device;
  std::optional<uint8_t> port;
  std::optional<uint8_t> gid_index;
  std::optional<uint16_t> mtu;
  // How long to go on polling after the last completion, before asking for an event and sleeping.
  Micros poll_us = 20;

  std::optional<ReplicaId> self;  // A replica joins the group, and connects to the others.
};

// `addresses.group` is an IP multicast address. A client's address() is its IP and its queue pair.
// Throws std::runtime_error, with a line that names what is missing.
std::unique_ptr<Transport> make_rdma_transport(const UdpOptions& addresses,
                                               const RdmaOptions& options);

}  // namespace stampede
