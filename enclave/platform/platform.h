// All that trusted code can ask of the world around it.
#pragma once

#include "enclave/platform/disk.h"
#include "enclave/platform/network.h"

namespace stampede {

class Random {
 public:
  virtual ~Random() = default;

  // Bytes that the host can neither see nor choose.
  virtual void fill(uint8_t* out, size_t size) = 0;

  template <class T>
  T draw() {
    T value;
    fill(reinterpret_cast<uint8_t*>(&value), sizeof value);
    return value;
  }
};

// Memory outside the enclave. The host can read and change it at any time.
class HostMemory {
 public:
  virtual ~HostMemory() = default;

  // A region that lies wholly outside the enclave, or null. Slow: ask for large regions.
  virtual uint8_t* allocate(size_t size) = 0;
  virtual void release(uint8_t* region, size_t size) = 0;
};

struct Platform {
  Random& random;
  HostMemory& host_memory;
  Network& network;
  Disk& disk;
};

}  // namespace stampede
