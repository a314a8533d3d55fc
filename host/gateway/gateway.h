// The gateway: etcd's API in front, an ordinary Stampede client behind, and one thread for both.
#pragma once

#include "host/client/client.h"
#include "host/gateway/grpc/socket.h"

namespace stampede {

struct GatewaySettings {
  std::string socket;  // The path of a Unix socket, if any.
  std::string listen;  // HOST:PORT, if any.
  bool plain = false;
  grpc::TlsFiles tls;
  std::string advertise;      // The URL in the member list, if not the one that it listens on.
  std::string status_socket;  // Where it tells its counts, if anywhere.
  uint32_t progress_seconds = 600;
  size_t buffer_bytes = 512 << 20;
};

// Serves until SIGINT or SIGTERM. `client` is driven by its caller, and is closed at the end.
// Throws std::runtime_error, with a line for the user.
void run_gateway(const GatewaySettings& settings, Client& client, GroupId group);

}  // namespace stampede
