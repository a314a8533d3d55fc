// The load generator behind `stampede bench`. It runs on one thread.
#pragma once

#include "host/client/cli/cpu_clocks.h"
#include "host/client/cli/tally.h"
#include "host/client/cli/workload.h"
#include "host/client/options.h"

namespace stampede {

struct BenchSettings {
  Mix mix = kMixes[1];
  uint32_t value_size = 256;
  uint64_t keys = 10'000;
  uint32_t clients = 1024;
  uint32_t batch = UINT32_MAX;
  double rate = 0;  // Operations a second in an open loop, or 0 for a closed one.
  double seconds = 10;
  double warmup_seconds = 1;
  bool skip_load = false;
  bool announce = false;  // Say on standard error when the timed phase begins.
  uint64_t seed = 1;
  std::vector<pid_t> replica_pids;
};

// All of it is of the timed phase.
struct BenchResult {
  Tally tally;
  uint64_t shed = 0;    // Errors that are arrivals which the client had no room or time to send.
  uint64_t misses = 0;  // Reads that found no key.
  uint64_t packets = 0;
  uint64_t retries = 0;
  uint64_t work_requests = 0;  // These two are 0 but over RDMA.
  uint64_t doorbells = 0;
  bool sequenced = false;  // At its end.
  CpuClocks cpu;
  std::string last_error;
};

// Throws Failure if the cluster cannot be reached or loaded.
BenchResult run_bench(ClientOptions options, const BenchSettings& settings);

void print_json(const BenchSettings& settings, const BenchResult& result);
void print_summary(const BenchSettings& settings, const BenchResult& result);

}  // namespace stampede
