#include "host/transport/udp_socket.h"

#include <sys/socket.h>

namespace stampede {
namespace {

Descriptor open_socket() {
  return Descriptor(or_throw(socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                             "cannot open a UDP socket"));
}

}  // namespace

UdpAddress local_address(const Descriptor& socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  or_throw(getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size),
           "cannot read a socket's address");
  return UdpAddress::from_socket(address);
}

uint32_t source_ip_towards(UdpAddress peer) {
  const Descriptor probe = open_socket();
  const sockaddr_in address = peer.to_socket();
  or_throw(connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
           "no route to " + peer.text());
  return local_address(probe).ip;
}

Descriptor listen_on(UdpAddress listen, int buffer_bytes) {
  Descriptor socket = open_socket();
  for (const auto& [privileged, capped] :
       {std::pair(SO_RCVBUFFORCE, SO_RCVBUF), std::pair(SO_SNDBUFFORCE, SO_SNDBUF)}) {
    if (setsockopt(socket.get(), SOL_SOCKET, privileged, &buffer_bytes, sizeof buffer_bytes) != 0) {
      setsockopt(socket.get(), SOL_SOCKET, capped, &buffer_bytes, sizeof buffer_bytes);
    }
  }
  const sockaddr_in address = listen.to_socket();
  or_throw(bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
           "cannot listen on " + listen.text());
  return socket;
}

}  // namespace stampede
