// The host's memory as an enclave asks for it: in regions, the large ones on huge pages.
#pragma once

#include "enclave/platform/platform.h"

namespace stampede {

class MappedMemory final : public HostMemory {
 public:
  uint8_t* allocate(size_t size) override;
  void release(uint8_t* region, size_t size) override;
};

}  // namespace stampede
