// Accepts each counter once. One that trails the highest by kSpan or more is refused unseen.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace stampede {

class ReplayWindow {
 public:
  static constexpr uint64_t kSpan = 1984;

  // Call it only for a packet that is authentic.
  bool accept(uint64_t counter) {
    if (counter > highest_) {
      const uint64_t fresh_words = std::min(counter / 64 - highest_ / 64, kWords);
      for (uint64_t i = 0; i < fresh_words; ++i) seen_[(counter / 64 - i) % kWords] = 0;
      highest_ = counter;
    } else if (highest_ - counter >= kSpan) {
      return false;
    }
    uint64_t& word = seen_[counter / 64 % kWords];
    const uint64_t bit = uint64_t{1} << counter % 64;
    const bool fresh = (word & bit) == 0;
    word |= bit;
    return fresh;
  }

 private:
  // One word more than the span, since the highest counter may sit anywhere in its own.
  static constexpr uint64_t kWords = kSpan / 64 + 1;

  uint64_t highest_ = 0;
  std::array<uint64_t, kWords> seen_{};
};

}  // namespace stampede
