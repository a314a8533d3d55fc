// Simulated time, and what every part of one run shares: its chance, its tally and its verdict.
#pragma once

#include <cstdio>
#include <functional>
#include <stdexcept>

#include "sim/rng.h"
#include "sim/tally.h"

namespace stampede::sim {

constexpr Micros kMillisecond = 1000;
constexpr Micros kSecond = 1000 * kMillisecond;

// A check has failed. The text starts with "unsafe: " or "stuck: ".
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// As printf, into a string.
__attribute__((format(printf, 1, 2))) std::string text(const char* format, ...);

class Scheduler {
 public:
  // `trace` may be null. Tracing never changes a run.
  Scheduler(uint64_t seed, std::FILE* trace) : rng(seed), trace_(trace) {}

  Micros now() const { return now_; }
  void at(Micros time, std::function<void()> action);
  void after(Micros delay, std::function<void()> action) { at(now_ + delay, std::move(action)); }

  // Runs the actions of the next `duration`, and throws the first Violation that one reports.
  void run_for(Micros duration);
  // The same, until `done` holds. False if it still does not after `limit`.
  bool run_until(const std::function<bool()>& done, Micros limit);

  // A promise is broken. Nothing is thrown from here, since the caller may be inside a replica.
  void unsafe(const std::string& why);
  void throw_if_failed() const;

  bool tracing() const { return trace_ != nullptr; }
  void note(std::string_view who, std::string_view what) const;

  // Equal in two runs only if all that was mixed in was equal, and at the same times.
  void mix(uint64_t value) { fingerprint_ = scramble(fingerprint_ + now_) ^ value; }
  uint64_t fingerprint() const { return fingerprint_; }

  Rng rng;
  Tally tally;

 private:
  struct Due {
    Micros time;
    uint32_t order;  // Breaks ties: first come, first served.
    uint32_t action;
    bool operator<(const Due& other) const {
      return std::tie(time, order) > std::tie(other.time, other.order);
    }
  };

  std::FILE* trace_;
  Micros now_ = 0;
  std::vector<Due> heap_;
  std::vector<std::function<void()>> actions_;
  std::vector<uint32_t> free_actions_;
  uint32_t scheduled_ = 0;
  std::string failure_;
  uint64_t fingerprint_ = 0;
};

}  // namespace stampede::sim
