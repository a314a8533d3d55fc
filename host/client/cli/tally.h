// What became of the operations of a timed phase.
//
// An operation counts toward throughput if it ends within the phase. Those that are open at its
// end are waited for, and count toward latency and errors, so that a stall cannot hide there.
#pragma once

#include "enclave/wire/ids.h"
#include "host/client/cli/histogram.h"

namespace stampede {

struct Counts {
  uint64_t ops = 0;
  uint64_t fast = 0;
  uint64_t errors = 0;
};

class Tally {
 public:
  static constexpr Micros kTickUs = 100'000;

  Tally() = default;
  Tally(Micros start, Micros end) : start_(start), end_(end), last_success_(start) {}

  void succeeded(Micros began, Micros now, bool fast) {
    if (now < start_) return;
    latencies_.add(now - began);
    if (now >= end_) return;
    for (Counts* counts : {&total_, &tick(now)}) {
      ++counts->ops;
      counts->fast += fast ? 1 : 0;
    }
    longest_stall_ = std::max(longest_stall_, now - last_success_);
    last_success_ = now;
  }

  void failed(Micros now, uint64_t count = 1) {
    if (now < start_) return;
    total_.errors += count;
    if (now < end_) tick(now).errors += count;
  }

  // Ends the phase at `now`, if that is early.
  void finish(Micros now) {
    end_ = std::clamp(now, start_, end_);
    longest_stall_ = std::max(longest_stall_, end_ - last_success_);
    timeline_.resize((end_ - start_ + kTickUs - 1) / kTickUs);
  }

  Micros start() const { return start_; }
  Micros end() const { return end_; }
  const Counts& total() const { return total_; }
  const std::vector<Counts>& timeline() const { return timeline_; }
  const Histogram& latencies() const { return latencies_; }
  Micros longest_stall() const { return longest_stall_; }  // With no success at all.

 private:
  Counts& tick(Micros now) {
    const size_t index = (now - start_) / kTickUs;
    if (index >= timeline_.size()) timeline_.resize(index + 1);
    return timeline_[index];
  }

  Micros start_ = kNever;
  Micros end_ = kNever;
  Micros last_success_ = 0;
  Micros longest_stall_ = 0;
  Counts total_;
  std::vector<Counts> timeline_;
  Histogram latencies_;
};

}  // namespace stampede
