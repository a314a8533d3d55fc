#include <openenclave/host.h>
#include <unistd.h>

#include <stdexcept>

#include "host/replica/enclave.h"
#include "host/transport/descriptor.h"
#include "stampede_u.h"

namespace stampede {
namespace {

// A call out carries no context, so this is the memory of the enclave that the thread is in.
thread_local HostMemory* current_memory = nullptr;

bool has_sgx() {
  return access("/dev/sgx_enclave", F_OK) == 0 || access("/dev/sgx/enclave", F_OK) == 0;
}

class OpenEnclave final : public Enclave {
 public:
  OpenEnclave(std::string image, bool simulate, HostMemory& memory)
      : image_(std::move(image)), simulate_(simulate), memory_(memory) {
    or_throw(access(image_.c_str(), R_OK), "cannot read " + image_);
    const uint32_t flags = OE_ENCLAVE_FLAG_DEBUG_AUTO | (simulate ? OE_ENCLAVE_FLAG_SIMULATE : 0);
    const oe_result_t result = oe_create_stampede_enclave(image_.c_str(), OE_ENCLAVE_TYPE_SGX,
                                                          flags, nullptr, 0, &enclave_);
    if (result != OE_OK) {
      throw std::runtime_error("cannot load the enclave " + image_ + ": " + oe_result_str(result));
    }
  }
  OpenEnclave(const OpenEnclave&) = delete;
  ~OpenEnclave() override {
    current_memory = &memory_;
    oe_terminate_enclave(enclave_);
  }

  CallResult enter(Call call, const CallBuffers& buffers) override {
    current_memory = &memory_;
    uint64_t packed = 0;
    const oe_result_t result =
        stampede_enter(enclave_, &packed, raw(call), buffers.input, buffers.input_size,
                       buffers.output, buffers.output_capacity);
    // The image has room for one thread, so the SDK turns a second away before our code does.
    if (result == OE_OUT_OF_THREADS || result == OE_REENTRANT_ECALL) return {CallOutcome::kBusy};
    if (result != OE_OK) {
      throw std::runtime_error(std::string("stopped: the enclave failed: ") +
                               oe_result_str(result));
    }
    return {static_cast<CallOutcome>(packed >> 32), static_cast<uint32_t>(packed)};
  }

  EvidenceKind kind() const override {
    return simulate_ ? EvidenceKind::kOpenEnclaveSimulation : EvidenceKind::kSgx;
  }
  std::string image() const override { return image_; }

 private:
  const std::string image_;
  const bool simulate_;
  HostMemory& memory_;
  oe_enclave_t* enclave_ = nullptr;
};

}  // namespace

std::unique_ptr<Enclave> load_open_enclave(const std::string& image, bool allow_simulation,
                                           HostMemory& memory) {
  const bool simulate = !has_sgx();
  if (simulate && !allow_simulation) {
    throw std::runtime_error(
        "this machine has no SGX (/dev/sgx_enclave), and only a dev cluster may simulate it");
  }
  return std::make_unique<OpenEnclave>(image, simulate, memory);
}

}  // namespace stampede

uint8_t* stampede_allocate(size_t size) { return stampede::current_memory->allocate(size); }

void stampede_release(uint8_t* region, size_t size) {
  stampede::current_memory->release(region, size);
}
