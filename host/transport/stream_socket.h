// Stream sockets that never block, and carry lines. Failures throw std::system_error.
#pragma once

#include <optional>
#include <variant>

#include "host/transport/descriptor.h"
#include "host/transport/udp_address.h"

namespace stampede {

// The path of a Unix socket, in a directory of any depth, or an IP address and a TCP port.
using StreamAddress = std::variant<std::string, UdpAddress>;

// The connection may still be under way: the first write then waits for it, or reports its failure.
Descriptor start_connecting(const StreamAddress& address);

// Replaces a socket that is left at `path`. Only this user can connect.
Descriptor listen_privately(const std::string& path);

class LineStream {
 public:
  LineStream(Descriptor socket, size_t max_line_bytes)
      : socket_(std::move(socket)), max_line_bytes_(max_line_bytes) {}

  // The next line without its end, or null if it has not all arrived.
  std::optional<std::string> read_line();
  // Writes what the socket has room for, and takes that off the front of `text`.
  void write_some(std::string_view& text);

  int fd() const { return socket_.get(); }

 private:
  Descriptor socket_;
  size_t max_line_bytes_;
  std::string received_;
};

}  // namespace stampede
