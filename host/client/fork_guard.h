// Tells whether this process is a fork of the one that made the guard.
//
// A child holds a copy of its parent's session key and counter. If both went on sending, they would
// seal different packets under one nonce.
#pragma once

#include <pthread.h>

#include <atomic>

#include "enclave/wire/bytes.h"

namespace stampede {

class ForkGuard {
 public:
  ForkGuard() {
    static const int failed = pthread_atfork(nullptr, nullptr, [] { ++depth_; });
    STAMPEDE_CHECK(failed == 0);
  }

  bool forked() const { return depth_.load(std::memory_order_relaxed) != depth_at_birth_; }

 private:
  static inline std::atomic<unsigned> depth_{0};  // Forks between the first guard and this process.
  const unsigned depth_at_birth_ = depth_;
};

}  // namespace stampede
