#include "host/gateway/monitor.h"

#include <utility>

#include "host/log/log.h"

namespace stampede {

std::string GatewayMonitor::status() const {
  const ClientStatus link = client_.status();
  const Client::Counts counts = client_.counts();
  return json_object({{"view", uint64_t{link.view.round}},
                      {"sequenced", uint64_t{link.sequenced}},
                      {"buffered_bytes", commons_.buffered_bytes},
                      {"fast", counts.fast},
                      {"slow", counts.slow},
                      {"failed_operations", counts.failed},
                      {"packets_sent", link.packets_sent},
                      {"packets_received", link.packets_received},
                      {"packets_rejected", link.packets_rejected},
                      {"retries", link.retries}});
}

void GatewayMonitor::every_second() {
  const ClientStatus link = client_.status();
  if (std::exchange(view_, link.view) != link.view) {
    log_line("the cluster is in a new view", Level::kInfo,
             {{"view", uint64_t{link.view.round}},
              {"leader", uint64_t{raw(link.view.leader)}},
              {"path", link.sequenced ? "sequenced" : "host-only"}});
  }
  const uint64_t failed = client_.counts().failed;
  const bool failing = std::exchange(failed_, failed) != failed;
  if (std::exchange(failing_, failing) == failing) return;
  log_line(failing ? "operations are failing" : "no operation failed in the last second",
           failing ? Level::kWarning : Level::kInfo, {{"failed_operations", failed}});
}

}  // namespace stampede
