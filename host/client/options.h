// All that a client needs to reach one cluster, and the file that `stampede` keeps it in.
#pragma once

#include <string>

#include "host/client/core/client_core.h"
#include "host/transport/any_transport.h"

namespace stampede {

struct ClientOptions {
  // A connection fills in `session`, `replicas`, `reply_address` and `seen` by itself.
  ClientConfig core;
  TransportOptions network;
  std::string seen_path;  // Keeps the newest commit seen. Empty to forget it at exit.

  // Reads a `client.json` and the key file that it names. Throws std::runtime_error, with a line
  // for the user.
  static ClientOptions load(const std::string& path);
};

}  // namespace stampede
