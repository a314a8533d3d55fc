// The transport that a configuration asks for.
#pragma once

#include "host/transport/rdma/rdma_transport.h"

namespace stampede {

struct TransportOptions : UdpOptions {
  std::optional<RdmaOptions> rdma;
};

// Throws std::runtime_error, with a line for the user. RDMA never falls back to UDP.
inline std::unique_ptr<Transport> make_transport(const TransportOptions& options) {
  return options.rdma ? make_rdma_transport(options, *options.rdma) : make_udp_transport(options);
}

}  // namespace stampede
