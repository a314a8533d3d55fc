// The simulator's only source of chance: SplitMix64, which gives the same numbers everywhere.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "enclave/platform/platform.h"

namespace stampede::sim {

constexpr uint64_t scramble(uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

class Rng final : public Random {
 public:
  explicit Rng(uint64_t seed) : state_(scramble(seed)) {}

  uint64_t next() { return scramble(state_ += 0x9e3779b97f4a7c15); }
  uint64_t below(uint64_t bound) { return next() % bound; }
  uint64_t between(uint64_t low, uint64_t high) { return low + below(high - low + 1); }
  bool one_in(uint64_t count) { return below(count) == 0; }
  bool chance(double probability) {
    return probability > 0 && static_cast<double>(next() >> 11) * 0x1p-53 < probability;
  }

  // From `low`, which is not 0, to `high`, with each power of two about as likely as the next.
  uint64_t spread(uint64_t low, uint64_t high) {
    const uint64_t floor = low << between(0, 63 - __builtin_clzll(high / low));
    return between(floor, std::min(2 * floor, high));
  }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <class Container>
  auto& any_of(Container& items) {
    return items[below(items.size())];
  }

  void fill(uint8_t* out, size_t size) override {
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
      const uint64_t word = next();
      std::memcpy(out + at, &word, std::min(sizeof word, size - at));
    }
  }
  Bytes bytes(size_t size) {
    Bytes out(size);
    fill(out.data(), size);
    return out;
  }

 private:
  uint64_t state_;
};

}  // namespace stampede::sim
