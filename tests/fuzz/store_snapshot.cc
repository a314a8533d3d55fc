// Any bytes as the items of a snapshot, whether or not they add up to what its header says. What
// the store has taken, it can write out and take again.
// Links: stampede_store
#include "tests/unit/store/fixture.h"

using namespace stampede;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  test::TestHost host;
  const auto store = make_store({}, host, host);
  if (!store->restore({data, size})) return 0;
  store->finish_restore();

  const auto copy = make_store({}, host, host);
  const auto reader = store->snapshot();
  for (Bytes chunk; reader->next(20, chunk); chunk.clear()) STAMPEDE_CHECK(copy->restore(chunk));
  STAMPEDE_CHECK(copy->hash() == store->hash());
  return 0;
}
