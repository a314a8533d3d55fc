// YCSB's core workloads, as a stream of the store's operations.
#pragma once

#include <random>

#include "enclave/wire/kv.h"

namespace stampede {

enum class Action : uint8_t { kRead, kScan, kUpdate, kInsert, kReadThenUpdate };

struct Mix {
  std::string_view name;
  double read_share;
  Action read;
  Action write;
  bool favours_latest = false;
};

inline constexpr std::array<Mix, 7> kMixes = {{
    {"a", 0.5, Action::kRead, Action::kUpdate},
    {"b", 0.95, Action::kRead, Action::kUpdate},
    {"c", 1, Action::kRead, Action::kUpdate},
    {"d", 0.95, Action::kRead, Action::kInsert, true},
    {"e", 0.95, Action::kScan, Action::kInsert},
    {"f", 0.5, Action::kRead, Action::kReadThenUpdate},
    {"write", 0, Action::kRead, Action::kUpdate},
}};

struct Task {
  uint64_t key = 0;
  Action action{};
  uint8_t scan_keys = 0;

  bool writes() const { return action == Action::kUpdate || action == Action::kInsert; }
};

class Workload {
 public:
  Workload(const Mix& mix, uint64_t keys, size_t value_size, uint64_t seed);

  Task next();
  void finished(const Task& task) { visible_keys_ += task.action == Action::kInsert ? 1 : 0; }

  // The request for `task`, or for the page after `page`. Valid until the next call.
  ByteView encode(const Task& task, const kv::Result* page = nullptr);

 private:
  double uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }
  uint64_t pick_key();

  const Mix mix_;
  const uint64_t keys_;
  const size_t value_size_;
  uint64_t next_insert_ = keys_;
  uint64_t visible_keys_ = keys_;
  std::mt19937_64 random_;
  Bytes noise_;  // Values are slices of this.
  Bytes request_;
};

}  // namespace stampede
