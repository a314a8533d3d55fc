// A store on a host that the test controls.
#pragma once

#include <map>
#include <random>
#include <string>

#include "enclave/store/store.h"
#include "enclave/wire/kv_pages.h"

namespace stampede::test {

class TestHost final : public HostMemory, public Random {
 public:
  ~TestHost() override { STAMPEDE_CHECK(regions.empty()); }

  uint8_t* allocate(size_t size) override {
    if (withholds) return nullptr;
    Bytes region(size);
    uint8_t* address = region.data();
    regions[address] = std::move(region);
    bytes += size;
    return address;
  }
  void release(uint8_t* region, size_t size) override {
    STAMPEDE_CHECK(regions.at(region).size() == size);
    regions.erase(region);
    bytes -= size;
  }
  void fill(uint8_t* out, size_t size) override {
    for (size_t i = 0; i < size; ++i) out[i] = static_cast<uint8_t>(random_());
  }

  std::map<uint8_t*, Bytes> regions;
  size_t bytes = 0;
  bool withholds = false;

 private:
  std::minstd_rand random_;
};

inline ByteView view(std::string_view text) { return ByteView(text); }

inline Bytes result_of(Store& store, ByteView operation) {
  Bytes result;
  store.apply(operation, result);
  return result;
}

// Fetches the pages that `pager` still lacks, and counts them.
inline size_t follow(Store& store, kv::Pager& pager) {
  size_t pages = 0;
  for (; !pager.done(); ++pages) {
    Bytes page;
    store.query(pager.request(), page);
    pager.add(page);
  }
  return pages;
}

// Applies and commits an operation. The pager holds its whole answer.
inline std::unique_ptr<kv::Pager> run(Store& store, const kv::Operation& operation) {
  const Bytes encoded = kv::encode_operation(operation);
  auto pager = std::make_unique<kv::Pager>(encoded, result_of(store, encoded));
  store.commit_to(store.version());
  follow(store, *pager);
  return pager;
}

inline kv::Error error_of(Store& store, const kv::Operation& operation) {
  return run(store, operation)->result().error;
}

inline kv::Error put(Store& store, std::string_view key, std::string_view value) {
  return error_of(store, kv::Put{view(key), view(value)});
}

// The items of a result, as "key=value key=value ".
inline std::string listing(const kv::Result& result) {
  std::string text;
  kv::for_each_item(result.items, [&](const kv::KeyValue& item) {
    text.append(item.key.text()).append("=").append(item.value.text()).append(" ");
  });
  return text;
}

constexpr std::string_view kZero("\0", 1);

inline kv::Range everything() { return {view(kZero), view(kZero)}; }

}  // namespace stampede::test
