// Any bytes as operations: each gets a result that decodes, its pages can be followed, and undoing
// them all leaves an empty store. Every other one is a limited client's, and is shown no other key.
// Links: stampede_store
#include "enclave/grant.h"
#include "tests/unit/store/fixture.h"

using namespace stampede;

static void check_keys(const kv::Result& result) {
  const auto check = [](ByteView key) { STAMPEDE_CHECK(key.empty() || key[0] == 1); };
  check(result.next_key);
  check(result.resume_key);
  kv::for_each_item(result.items, [&](const kv::KeyValue& item) { check(item.key); });
  for (const kv::Result& part : result.results) check_keys(part);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  test::TestHost host;
  const auto store = make_store({400, 1000, 2000, 30, 3, 5}, host, host);
  const Digest empty = store->hash();
  const Grant grant({ClientId{1U << 31}, {{{}, {1}, true, true}, {{}, {2}, false, true}}});
  bool limited = false;
  for (Reader input({data, size}); input.remaining() > 0; limited = !limited) {
    ByteView operation;
    input(operation);
    Bytes result;
    limited ? store->apply_within(grant, operation, result) : store->apply(operation, result);
    kv::Result decoded;
    STAMPEDE_CHECK(kv::decode_result(result, decoded));
    kv::Operation asked;
    kv::decode_operation(operation, asked);
    if (limited && !std::holds_alternative<kv::Events>(asked)) check_keys(decoded);
    kv::Pager pager(operation, result);
    test::follow(*store, pager);
    STAMPEDE_CHECK(pager.result().error != kv::Error::kMalformed || !kv::is_paged(decoded));
  }
  store->undo_to(StateMachine::Version{0});
  STAMPEDE_CHECK(store->hash() == empty && store->fault() == nullptr);
  return 0;
}
