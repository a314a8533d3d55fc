// Values, sealed in host memory under a key that never leaves this object.
//
// Each value has a nonce of its own, which stays inside the enclave. So only the very bytes that
// were written for it will open: not another value's, and not those of an older version.
#pragma once

#include "enclave/crypto/aead.h"
#include "enclave/store/slab.h"

namespace stampede::store {

// The vault keeps this struct's address: after copying one to a new home, call moved().
struct SealedValue {
  uint64_t nonce = 0;
  uint32_t size = 0;  // An empty value has no slot.
  Slab::SlotId slot = 0;
};

class Vault {
 public:
  static constexpr size_t kMaxValueBytes = Slab::kMaxRegionBytes - kTagBytes;

  Vault(HostMemory& host, Random& random);

  void seal(ByteView plain, SealedValue& value);
  // The plain text, valid until the next open(). Empty after a fault.
  ByteView open(const SealedValue& value);
  void moved(SealedValue& value);
  // Starts the cache misses of open(), or else of moved().
  void prefetch(const SealedValue& value, bool to_open);
  void release(const SealedValue& value);

  const char* fault() const { return fault_; }

 private:
  Slab& slab_for(size_t value_bytes);

  HostMemory& host_;
  Aead aead_;
  uint64_t last_nonce_ = 0;
  std::vector<std::unique_ptr<Slab>> slabs_;  // By size class, made on first use.
  Bytes sealed_;
  Bytes opened_;
  const char* fault_ = nullptr;
};

}  // namespace stampede::store
