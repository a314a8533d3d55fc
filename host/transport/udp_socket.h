// UDP sockets that never block. Failures throw std::system_error, with a line for the user.
#pragma once

#include "host/transport/descriptor.h"
#include "host/transport/udp_address.h"

namespace stampede {

Descriptor listen_on(UdpAddress listen, int buffer_bytes);
UdpAddress local_address(const Descriptor& socket);

// Asks the routing table, and sends nothing.
uint32_t source_ip_towards(UdpAddress peer);

}  // namespace stampede
