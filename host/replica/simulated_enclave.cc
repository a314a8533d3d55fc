#include "enclave/boundary/boundary.h"
#include "enclave/platform/simulated/simulated_tee.h"
#include "host/replica/enclave.h"

namespace stampede {
namespace {

class SimulatedEnclave final : public Enclave {
 public:
  explicit SimulatedEnclave(HostMemory& memory) : tee_(memory) {}

  CallResult enter(Call call, const CallBuffers& buffers) override {
    return boundary_.enter(call, buffers);
  }
  EvidenceKind kind() const override { return EvidenceKind::kSimulated; }
  std::string image() const override { return "/proc/self/exe"; }

 private:
  SimulatedTee tee_;
  Boundary boundary_{tee_};
};

}  // namespace

std::unique_ptr<Enclave> load_simulated_enclave(HostMemory& memory) {
  return std::make_unique<SimulatedEnclave>(memory);
}

}  // namespace stampede
