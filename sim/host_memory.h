// Memory outside a simulated enclave.
#pragma once

#include "sim/rng.h"

namespace stampede::sim {

class HeapMemory final : public HostMemory {
 public:
  uint8_t* allocate(size_t size) override { return regions_.emplace_back(size).data(); }

  void release(uint8_t* region, size_t size) override {
    const auto found = std::find_if(regions_.begin(), regions_.end(),
                                    [=](const Bytes& bytes) { return bytes.data() == region; });
    STAMPEDE_CHECK(found != regions_.end() && found->size() == size);
    regions_.erase(found);
  }

  // The host may read and change them.
  std::vector<Bytes>& regions() { return regions_; }

 private:
  std::vector<Bytes> regions_;
};

}  // namespace stampede::sim
