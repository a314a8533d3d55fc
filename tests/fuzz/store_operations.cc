// Any bytes as operations: each gets a result that decodes, its pages can be followed, and undoing
// them all leaves an empty store.
// Links: stampede_store
#include "tests/unit/store/fixture.h"

using namespace stampede;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  test::TestHost host;
  const auto store = make_store({400, 1000, 2000, 30, 3, 5}, host, host);
  const Digest empty = store->hash();
  for (Reader input({data, size}); input.remaining() > 0;) {
    ByteView operation;
    input(operation);
    const Bytes result = test::result_of(*store, operation);
    kv::Result decoded;
    STAMPEDE_CHECK(kv::decode_result(result, decoded));
    kv::Pager pager(operation, result);
    test::follow(*store, pager);
    STAMPEDE_CHECK(pager.result().error != kv::Error::kMalformed || !kv::is_paged(decoded));
  }
  store->undo_to(StateMachine::Version{0});
  STAMPEDE_CHECK(store->hash() == empty && store->fault() == nullptr);
  return 0;
}
