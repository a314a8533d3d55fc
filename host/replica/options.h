// The replica process's configuration file. It holds no secret: see docs/replica.md.
#pragma once

#include "enclave/boundary/calls.h"
#include "host/transport/any_transport.h"
#include "host/transport/stream_socket.h"

namespace stampede {

struct ReplicaOptions {
  ReplicaId replica{};
  TransportOptions network;
  std::string data_dir;
  std::string control_socket;
  StreamAddress controlplane;
  PublicKey owner_key{};
  std::string credential;
  std::string authority;
  bool open_enclave = false;
  std::string enclave_image;
  bool allow_simulation = false;
};

// Throws std::runtime_error with one line that names the file, the setting and the cause.
ReplicaOptions load_options(const std::string& file);

}  // namespace stampede
