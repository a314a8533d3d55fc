#include "enclave/platform/simulated/simulated_tee.h"

#include <openssl/rand.h>

namespace stampede {

void SimulatedTee::fill(uint8_t* out, size_t size) {
  STAMPEDE_CHECK(size <= INT32_MAX && RAND_bytes(out, static_cast<int>(size)) == 1);
}

std::optional<Bytes> SimulatedTee::hardware_evidence(ByteView /*claims*/, std::string& why_not) {
  why_not = "the simulated platform has no hardware evidence";
  return std::nullopt;
}

}  // namespace stampede
