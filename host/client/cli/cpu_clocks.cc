#include "host/client/cli/cpu_clocks.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>

namespace stampede {
namespace {

using Reading = std::optional<double>;

Reading process_us(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0) return {};
  return static_cast<double>(time.tv_sec) * 1e6 + static_cast<double>(time.tv_nsec) / 1e3;
}

Reading machine_us() {
  std::ifstream stat("/proc/stat");
  std::string label;
  double user = 0, nice = 0, system = 0, idle = 0, io_wait = 0, irq = 0, soft_irq = 0;
  if (!(stat >> label >> user >> nice >> system >> idle >> io_wait >> irq >> soft_irq)) return {};
  return (user + nice + system + irq + soft_irq) * 1e6 / static_cast<double>(sysconf(_SC_CLK_TCK));
}

Reading difference(Reading end, Reading start) {
  return end && start ? Reading(*end - *start) : std::nullopt;
}

}  // namespace

CpuClocks CpuClocks::read(const std::vector<pid_t>& replica_pids) {
  CpuClocks clocks{process_us(getpid()), machine_us()};
  for (const pid_t pid : replica_pids) clocks.replicas.push_back(process_us(pid));
  return clocks;
}

CpuClocks CpuClocks::since(const CpuClocks& start) const {
  CpuClocks used{difference(client, start.client), difference(machine, start.machine)};
  for (size_t i = 0; i < replicas.size(); ++i) {
    used.replicas.push_back(difference(replicas[i], start.replicas[i]));
  }
  return used;
}

Reading CpuClocks::busiest_replica() const {
  return replicas.empty() ? std::nullopt : *std::max_element(replicas.begin(), replicas.end());
}

}  // namespace stampede
