// An enclave as its host holds it, on either platform.
#pragma once

#include <memory>

#include "enclave/boundary/calls.h"
#include "enclave/platform/platform.h"

namespace stampede {

enum class EvidenceKind : uint8_t { kSimulated, kOpenEnclaveSimulation, kSgx };

// As the control plane and `status` name them.
inline constexpr std::array kEvidenceKindNames = {"simulated", "openenclave-simulation", "sgx"};

class Enclave {
 public:
  virtual ~Enclave() = default;

  virtual CallResult enter(Call call, const CallBuffers& buffers) = 0;

  virtual EvidenceKind kind() const = 0;
  // The file that holds the trusted code.
  virtual std::string image() const = 0;
};

// `memory` outlives the enclave.
std::unique_ptr<Enclave> load_simulated_enclave(HostMemory& memory);

// On SGX hardware if there is some, or else in the SDK's simulation mode if that is allowed. Throws
// std::runtime_error with one line that names the cause.
std::unique_ptr<Enclave> load_open_enclave(const std::string& image, bool allow_simulation,
                                           HostMemory& memory);

}  // namespace stampede
