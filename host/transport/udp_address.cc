#include "host/transport/udp_address.h"

#include <arpa/inet.h>

#include <array>
#include <charconv>
#include <stdexcept>

namespace stampede {

UdpAddress UdpAddress::parse(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon != std::string_view::npos) {
    in_addr ip{};
    uint16_t port = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, port);
    if (error == std::errc() && stop == end &&
        inet_pton(AF_INET, std::string(text.substr(0, colon)).c_str(), &ip) == 1) {
      return {ntohl(ip.s_addr), port};
    }
  }
  throw std::invalid_argument("'" + std::string(text) +
                              "' is not an IPv4 address and port, such as 10.0.0.1:7000");
}

std::string UdpAddress::text() const {
  std::array<char, INET_ADDRSTRLEN> dotted{};
  const in_addr address{htonl(ip)};
  inet_ntop(AF_INET, &address, dotted.data(), dotted.size());
  return std::string(dotted.data()) + ":" + std::to_string(port);
}

UdpAddress UdpAddress::from_socket(const sockaddr_in& address) {
  return {ntohl(address.sin_addr.s_addr), ntohs(address.sin_port)};
}

sockaddr_in UdpAddress::to_socket() const { return {AF_INET, htons(port), {htonl(ip)}, {}}; }

}  // namespace stampede
