#pragma once

#include <openssl/rand.h>

#include "enclave/platform/platform.h"

namespace stampede::backup {

class SystemRandom final : public Random {
 public:
  void fill(uint8_t* out, size_t size) override {
    STAMPEDE_CHECK(RAND_bytes(out, static_cast<int>(size)) == 1);
  }
};

}  // namespace stampede::backup
