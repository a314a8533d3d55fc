// An IPv4 address and a port, and the forms that they take in text, in a Peer and in a socket call.
#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace stampede {

struct UdpAddress {
  uint32_t ip = 0;  // In host order.
  uint16_t port = 0;

  // From "10.0.0.1:7000". Throws std::invalid_argument, with a line for the user.
  static UdpAddress parse(std::string_view text);
  std::string text() const;

  static UdpAddress unpack(uint64_t bits) {
    return {static_cast<uint32_t>(bits >> 16), static_cast<uint16_t>(bits)};
  }
  uint64_t pack() const { return uint64_t{ip} << 16 | port; }

  static UdpAddress from_socket(const sockaddr_in& address);
  sockaddr_in to_socket() const;
};

}  // namespace stampede
