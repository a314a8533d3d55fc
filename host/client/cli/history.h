// Runs concurrent gets, puts, deletes and compare-and-swaps on a few keys, and records each as a
// line of JSON for the checker in tests/porcupine.
//
// Times are on the machine's monotonic clock, so the histories of several processes with one seed
// can be checked together. The keys start with "history/<seed>/", and must not exist beforehand.
#pragma once

#include "host/client/options.h"

namespace stampede {

struct HistorySettings {
  std::string path;
  uint32_t clients = 8;
  uint32_t keys = 4;
  double seconds = 10;
  double rate = 2000;  // About the most operations a second. The checker's memory grows with it.
  uint64_t seed = 1;
  bool blind = false;  // No write compares, or says what it replaced. Registers can do no more.
};

void record_history(const ClientOptions& options, const HistorySettings& settings);

}  // namespace stampede
