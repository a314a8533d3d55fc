// Copies the keys of a running etcd, as they are at one of its revisions, and their leases.
#pragma once

#include "host/client/kv_client.h"
#include "host/gateway/grpc/socket.h"

namespace stampede {

struct ImportSettings {
  std::string url;
  grpc::TlsFiles tls;
  std::string user;  // If etcd asks for one.
  std::string password;
  std::string prefix;
  bool overwrite = false;  // Go ahead although the cluster has keys under the prefix.
};

// Prints a summary. Throws std::runtime_error, with a line for the user, or a grpc::Status.
void import_keys(const ImportSettings& settings, KvClient& cluster);

}  // namespace stampede
