// Many seeds, shared out among worker processes. A seed that crashes takes only its worker along.
#pragma once

#include <functional>

#include "sim/random_run.h"

namespace stampede::sim {

constexpr unsigned kMaxJobs = 256;

struct Campaign {
  uint64_t first_seed = 1;
  uint64_t seeds = 1000;
  unsigned jobs = 1;
  uint64_t max_failures = 10;  // No seed is started once so many have failed.
  unsigned cpu_seconds_per_seed = 60;
};

struct Totals {
  uint64_t passed = 0;
  uint64_t failed = 0;
  uint64_t fingerprint = 0;  // Of all seeds, whatever the number of jobs.
  Tally tally;
};

using RunSeed = std::function<Report(uint64_t seed)>;

// Prints a line to `failures` for each seed that fails, crashes or hangs.
Totals run_campaign(const Campaign& campaign, const RunSeed& run, std::FILE* failures);

}  // namespace stampede::sim
