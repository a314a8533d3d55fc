// stampede-verify-sgx: checks the SGX ECDSA evidence on standard input, for the control plane.
//
// It prints "claim NAME HEX" for each claim of evidence that verifies. A platform that is out of
// date verifies too, and says so in `tcb_status`: that is for the policy to judge. It needs no SGX,
// but it needs Intel's quote provider library, through which the SDK fetches the collateral.
#include <openenclave/attestation/sgx/evidence.h>
#include <openenclave/attestation/verifier.h>
#include <openenclave/bits/sgx/sgxtypes.h>

#include <cstdio>

#include "enclave/boundary/calls.h"
#include "host/replica/text.h"

namespace stampede {
namespace {

void print_claims(ByteView evidence) {
  // The SDK reads the quote's header before it looks at the size.
  if (evidence.size() < sizeof(sgx_quote_t)) throw std::runtime_error("the quote is truncated");

  const oe_uuid_t format = {OE_FORMAT_UUID_SGX_ECDSA};
  oe_claim_t* claims = nullptr;
  size_t count = 0;
  oe_result_t result = oe_verifier_initialize();
  if (result == OE_OK) {
    result = oe_verify_evidence(&format, evidence.data(), evidence.size(), nullptr, 0, nullptr, 0,
                                &claims, &count);
  }
  if (result == OE_QUOTE_PROVIDER_LOAD_ERROR) {
    throw std::runtime_error("OE_QUOTE_PROVIDER_LOAD_ERROR: is libdcap_quoteprov.so installed?");
  }
  if (result != OE_OK && result != OE_TCB_LEVEL_INVALID) {
    throw std::runtime_error(oe_result_str(result));
  }
  for (size_t i = 0; i < count; ++i) {
    std::printf("claim %s %s\n", claims[i].name,
                to_hex({claims[i].value, claims[i].value_size}).c_str());
  }
  oe_free_claims(claims, count);
}

}  // namespace
}  // namespace stampede

int main() {
  using namespace stampede;
  try {
    print_claims(ByteView(read_file("/dev/stdin", kMaxCallBytes)));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
