// The simulated platform: trusted code in an ordinary process. It hides nothing from the host.
#pragma once

#include "enclave/boundary/tee.h"

namespace stampede {

class SimulatedTee : public Tee {
 public:
  explicit SimulatedTee(HostMemory& host_memory) : host_memory_(host_memory) {}

  void fill(uint8_t* out, size_t size) override;
  uint8_t* allocate(size_t size) override { return host_memory_.allocate(size); }
  void release(uint8_t* region, size_t size) override { host_memory_.release(region, size); }
  bool is_outside(const uint8_t* /*start*/, size_t /*size*/) const override { return true; }
  std::optional<Bytes> hardware_evidence(ByteView claims, std::string& why_not) override;
  uint64_t heap_bytes() const override { return UINT64_MAX; }

 private:
  HostMemory& host_memory_;
};

}  // namespace stampede
