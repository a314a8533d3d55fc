// The provisioning parser: on a stranger's bytes, and on any bytes that the owner signed or sealed.
// Links: stampede_boundary
#include "enclave/boundary/heap_budget.h"
#include "tests/unit/boundary/owner.h"

using namespace stampede;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Owner owner(Key{1});
  static const ProvisionOpener opener(Key{2}, Nonce{3}, owner.public_key());
  const ByteView input(data, size);

  Provision provision;
  STAMPEDE_CHECK(opener.open(input, provision) != nullptr);
  STAMPEDE_CHECK(opener.open(owner.sign(opener.claims(), input), provision) != nullptr);

  // Laid over a provision that parses, so that short inputs reach the checks behind the parser.
  Bytes plain = encode(Provision{});
  plain.resize(std::max(plain.size(), size));
  std::copy(input.begin(), input.end(), plain.begin());
  if (opener.open(owner.seal(opener.claims(), plain), provision) == nullptr) {
    config_error(provision.config);
    store_settings_error(provision.store);
    fit_to_heap(provision, 512 << 20);
  }
  return 0;
}
