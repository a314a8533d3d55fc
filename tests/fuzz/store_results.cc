// Any bytes as an operation, its first result and its later pages, as a client would read them.
// Links: stampede_crypto
#include "enclave/wire/kv_pages.h"

using namespace stampede;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Reader input({data, size});
  const auto next = [&] { return input.raw(input.varint()); };
  const ByteView operation = next();
  kv::Pager pager(operation, next());
  while (!pager.done()) {
    kv::Operation request;
    STAMPEDE_CHECK(kv::decode_operation(pager.request(), request) == kv::Error::kNone);
    pager.add(next());
  }
  Bytes whole;
  kv::append_result(whole, pager.result());
  kv::Result again;
  STAMPEDE_CHECK(kv::decode_result(whole, again));
  return 0;
}
