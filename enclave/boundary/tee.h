// What the boundary needs from the trusted execution environment that it runs in.
#pragma once

#include "enclave/platform/platform.h"

namespace stampede {

// HostMemory::allocate() may return whatever the host says: the boundary checks it.
class Tee : public Random, public HostMemory {
 public:
  // True if no byte of the range is the enclave's. The range is not null and does not wrap.
  virtual bool is_outside(const uint8_t* start, size_t size) const = 0;

  // Evidence, signed by the hardware, that this enclave made `claims`. Null if there is none to be
  // had, and then `why_not` is set.
  virtual std::optional<Bytes> hardware_evidence(ByteView claims, std::string& why_not) = 0;

  // The size at which the heap is fixed. UINT64_MAX if it can grow.
  virtual uint64_t heap_bytes() const = 0;
};

}  // namespace stampede
