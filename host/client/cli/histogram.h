// Counts latencies in fixed memory: exactly up to 512, and within 0.4% above.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace stampede {

class Histogram {
 public:
  void add(uint64_t value) {
    const unsigned shift = 63 - __builtin_clzll(value | kStepsPerDoubling) - kStepBits;
    ++counts_[shift * kStepsPerDoubling + (value >> shift)];
    ++total_;
    max_ = std::max(max_, value);
  }

  // The least value, rounded up, that `share` of all are at or below. 0 if there are none.
  uint64_t quantile(double share) const {
    const auto wanted = static_cast<uint64_t>(std::ceil(share * static_cast<double>(total_)));
    size_t index = 0;
    for (uint64_t seen = counts_[0]; seen < wanted;) seen += counts_[++index];
    const size_t shift = std::max<size_t>(index / kStepsPerDoubling, 1) - 1;
    return std::min(max_, ((index - shift * kStepsPerDoubling + 1) << shift) - 1);
  }

 private:
  static constexpr unsigned kStepBits = 8;
  static constexpr uint64_t kStepsPerDoubling = 1 << kStepBits;

  std::vector<uint64_t> counts_ = std::vector<uint64_t>((65 - kStepBits) * kStepsPerDoubling);
  uint64_t total_ = 0;
  uint64_t max_ = 0;
};

}  // namespace stampede
