// The one way into an enclave, the same on every platform.
//
// Any thread may call enter() with any arguments at any time. One call runs at once, and the
// others are refused.
#pragma once

#include <atomic>

#include "enclave/boundary/provision.h"
#include "enclave/boundary/ring_pump.h"
#include "enclave/boundary/tee.h"

namespace stampede {

class Boundary final : private HostMemory {
 public:
  explicit Boundary(Tee& tee) : tee_(tee) {}

  CallResult enter(Call call, const CallBuffers& buffers) noexcept;

 private:
  // The replica's host memory: the platform's, once it is seen to be the host's.
  uint8_t* allocate(size_t size) override;
  void release(uint8_t* region, size_t size) override { tee_.release(region, size); }
  bool is_hosts(const uint8_t* start, size_t size) const;

  CallResult enter_alone(Call call, const CallBuffers& buffers);
  CallOutcome dispatch(Call call, ByteView input);
  CallOutcome start(ByteView input);
  CallOutcome attest(ByteView input);
  CallOutcome provision(ByteView input);
  CallOutcome step();
  CallOutcome refuse(std::string_view reason);
  void stop(std::string_view reason) noexcept;

  Tee& tee_;
  std::atomic<bool> entered_{false};
  Bytes output_;

  PublicKey owner_{};
  std::optional<RingPump> pump_;           // From kStart on.
  std::optional<ProvisionOpener> opener_;  // From kAttest until kProvision succeeds.
  std::optional<Replica> replica_;         // From then on.
  Micros next_health_check_ = 0;

  // Why no call will succeed again. It has a fixed size, as the heap may be what failed.
  std::array<uint8_t, 256> stop_reason_{};
  std::optional<size_t> stop_reason_size_;
};

}  // namespace stampede
