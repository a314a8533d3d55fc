// Which generation of the keys a packet or a stamp is under.
#pragma once

#include "enclave/directive.h"

namespace stampede {

// The top byte of a packet's counter. No generation has this one: it marks a knock and its answer.
constexpr uint8_t kKnockTag = 0;
constexpr uint8_t tag_of(KeyGeneration generation) { return static_cast<uint8_t>(raw(generation)); }

// Null if they are retired, or not given yet.
inline const TrafficKeys* keys_tagged(const Directive& directive, uint8_t tag) {
  for (const TrafficKeys& keys : directive.keys) {
    if (tag_of(keys.generation) == tag) return &keys;
  }
  return nullptr;
}

// Those of `wanted` while they last, and then the ones to send with.
inline const TrafficKeys& keys_to_send(const Directive& directive, KeyGeneration wanted = {}) {
  const TrafficKeys& older = directive.keys.front();
  const TrafficKeys& newer = directive.keys.back();
  if (wanted != older.generation && wanted != newer.generation) wanted = directive.sending;
  return wanted == newer.generation ? newer : older;
}

// Null if they are retired.
inline const TrafficKeys* keys_of_epoch(const Directive& directive, Epoch epoch) {
  if (epoch >= directive.keys.back().first_epoch) return &directive.keys.back();
  return epoch >= directive.keys.front().first_epoch ? &directive.keys.front() : nullptr;
}

// A T for each of the two newest generations that have been used.
template <class T>
class PerGeneration {
 public:
  T* find(KeyGeneration generation) {
    for (auto& [held, value] : slots_) {
      if (value && held == generation) return &*value;
    }
    return nullptr;
  }

  T& add(KeyGeneration generation, T value) {
    auto& oldest = slots_[slots_[1].first < slots_[0].first ? 1 : 0];
    oldest.first = generation;
    return oldest.second.emplace(std::move(value));
  }

  T& operator[](KeyGeneration generation) {
    T* found = find(generation);
    return found != nullptr ? *found : add(generation, T());
  }

 private:
  std::array<std::pair<KeyGeneration, std::optional<T>>, 2> slots_{};
};

}  // namespace stampede
