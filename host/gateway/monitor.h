// What an operator sees of a gateway: its log, and the counts behind its metrics.
#pragma once

#include "host/client/client.h"
#include "host/gateway/grpc/call.h"

namespace stampede {

class GatewayMonitor {
 public:
  GatewayMonitor(const Client& client, const grpc::Commons& commons)
      : client_(client), commons_(commons) {}

  // One line of JSON.
  std::string status() const;
  // Logs a change of view, and the start and the end of a spell of failures.
  void every_second();

 private:
  const Client& client_;
  const grpc::Commons& commons_;
  ViewNumber view_;
  uint64_t failed_ = 0;
  bool failing_ = false;
};

}  // namespace stampede
