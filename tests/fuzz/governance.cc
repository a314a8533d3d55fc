// Any bytes as governing operations and as a snapshot: each gets a result that decodes, a refusal
// changes nothing, the state survives its snapshot, and undoing it all leaves the empty state.
// Links: stampede_replica
#include "enclave/protocols/governance.h"

using namespace stampede;

static void run(Governance& governance, ByteView operation) {
  const Bytes before = governance.snapshot();
  Bytes encoded;
  governance.apply(operation, encoded);
  governing::Result result;
  STAMPEDE_CHECK(decode(encoded, result));
  const Bytes after = governance.snapshot();
  STAMPEDE_CHECK(result.error == governing::Error::kNone || after == before);
  Governance copy;
  STAMPEDE_CHECK(copy.restore(after) && copy.snapshot() == after);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Governance().restore({data, size});
  Governance governance;
  uint64_t version = 0;
  for (Reader input({data, size}); input.remaining() > 0;) {
    ByteView bytes;
    input(bytes);
    run(governance, bytes);
    // Also as the grants of a write that is otherwise sound, which takes the fuzzer further.
    run(governance,
        encode(governing::Operation{governing::Action::kWrite, 0, {0, ++version, {}, bytes}}));
  }
  governance.undo_to(Governance::Version{0});
  STAMPEDE_CHECK(governance.snapshot() == Governance().snapshot());
  return 0;
}
