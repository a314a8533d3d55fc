// These tests need a running cluster, whose client.json is in $STAMPEDE_CLIENT_CONFIG.
#pragma once

#include "host/client/kv_client.h"

namespace stampede {

inline ClientOptions live_options() {
  const char* path = std::getenv("STAMPEDE_CLIENT_CONFIG");
  ClientOptions options = ClientOptions::load(path != nullptr ? path : "client.json");
  options.core.timeout_us = 60'000'000;
  return options;
}

inline KvReply must(Result<KvReply> reply) {
  if (!reply) throw std::runtime_error(reply.error().message);
  return std::move(*reply);
}
inline KvReply must(KvClient::Future future) { return must(future.get()); }

}  // namespace stampede
