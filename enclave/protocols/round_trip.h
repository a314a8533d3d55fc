// A running estimate of a round trip and its spread, with the gains of RFC 6298.
#pragma once

#include <algorithm>

#include "enclave/wire/ids.h"

namespace stampede {

class RoundTrip {
 public:
  // A paused peer or a racing clock must not stretch timeouts without bound.
  static constexpr Micros kLongest = 1'000'000;

  void add(Micros sample) {
    sample = std::clamp<Micros>(sample, 1, kLongest);
    if (mean_ == 0) {
      mean_ = sample;
      spread_ = sample / 2;
      return;
    }
    spread_ = (3 * spread_ + std::max(sample, mean_) - std::min(sample, mean_)) / 4;
    mean_ = (7 * mean_ + sample) / 8;
  }

  // Both are 0 before the first sample.
  Micros mean() const { return mean_; }
  Micros upper() const { return std::min(mean_ + 4 * spread_, kLongest); }

 private:
  Micros mean_ = 0;
  Micros spread_ = 0;
};

}  // namespace stampede
