// Who has used how much CPU time, for the cost of a timed phase.
#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

namespace stampede {

// In microseconds. A process that is gone has no reading.
struct CpuClocks {
  std::optional<double> client;
  std::optional<double> machine;  // Every process and the kernel, on all cores.
  std::vector<std::optional<double>> replicas;

  static CpuClocks read(const std::vector<pid_t>& replica_pids);

  CpuClocks since(const CpuClocks& start) const;
  std::optional<double> busiest_replica() const;
};

}  // namespace stampede
