// One seed: a random cluster, under random load and faults, and then left to recover.
#pragma once

#include <cstdio>
#include <string>

#include "enclave/config.h"
#include "sim/tally.h"

namespace stampede::sim {

struct Report {
  std::string failure;  // Empty if every check held.
  uint64_t fingerprint = 0;
  Tally tally;
};

// `trace` may be null.
Report run_seed(uint64_t seed, std::FILE* trace, std::string_view protocol = kOrderedProtocol);

}  // namespace stampede::sim
