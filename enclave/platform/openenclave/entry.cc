// The boundary, behind Open Enclave's one call in.
#include <openenclave/advanced/mallinfo.h>
#include <openenclave/attestation/attester.h>
#include <openenclave/attestation/sgx/evidence.h>
#include <openenclave/enclave.h>

#include "enclave/boundary/boundary.h"
#include "stampede_t.h"

namespace stampede {
namespace {

class OpenEnclaveTee final : public Tee {
 public:
  void fill(uint8_t* out, size_t size) override { STAMPEDE_CHECK(oe_random(out, size) == OE_OK); }

  uint8_t* allocate(size_t size) override {
    uint8_t* region = nullptr;
    return stampede_allocate(&region, size) == OE_OK ? region : nullptr;
  }
  void release(uint8_t* region, size_t size) override { stampede_release(region, size); }

  bool is_outside(const uint8_t* start, size_t size) const override {
    const bool outside = oe_is_outside_enclave(start, size);
    __builtin_ia32_lfence();  // Nothing may use the range on a guess of the result.
    return outside;
  }

  // An ECDSA quote whose report data is the hash of the claims, followed by the claims. It has no
  // collateral: the verifier fetches its own, so that a host cannot choose stale ones.
  std::optional<Bytes> hardware_evidence(ByteView claims, std::string& why_not) override {
    const oe_uuid_t format = {OE_FORMAT_UUID_SGX_ECDSA};
    uint8_t* evidence = nullptr;
    size_t size = 0;
    oe_result_t result = oe_attester_initialize();
    if (result == OE_OK) {
      result = oe_get_evidence(&format, 0, claims.data(), claims.size(), nullptr, 0, &evidence,
                               &size, nullptr, nullptr);
    }
    if (result != OE_OK) {
      why_not = std::string("no SGX quote (") + oe_result_str(result) +
                "): are Intel's DCAP libraries installed?";
      return std::nullopt;
    }
    const std::unique_ptr<uint8_t, decltype(&oe_free_evidence)> owned(evidence, oe_free_evidence);
    return ByteView(evidence, size).copy();
  }

  uint64_t heap_bytes() const override {
    oe_mallinfo_t heap{};
    STAMPEDE_CHECK(oe_allocator_mallinfo(&heap) == OE_OK);
    return heap.max_total_heap_size;
  }
};

}  // namespace
}  // namespace stampede

uint64_t stampede_enter(uint32_t call, const uint8_t* input, size_t input_size, uint8_t* output,
                        size_t output_capacity) {
  using namespace stampede;
  static OpenEnclaveTee tee;
  static Boundary boundary(tee);
  const CallResult result =
      boundary.enter(static_cast<Call>(call), {input, input_size, output, output_capacity});
  return uint64_t{raw(result.outcome)} << 32 | result.output_size;
}
