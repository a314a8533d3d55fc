// AES-256-GCM, with a counter as the nonce.
#pragma once

#include <memory>

#include "enclave/crypto/key.h"

namespace stampede {

constexpr size_t kTagBytes = 16;

// One key, ready for use. The caller never seals twice under one key with one `nonce`, which
// becomes the GCM nonce as four zero bytes and eight big-endian ones.
class Aead {
 public:
  explicit Aead(const Key& key);

  // Writes plain.size() bytes to `sealed`, which may be plain.data(), and kTagBytes to `tag`.
  // Both are in the caller's own memory: GCM reads its output back.
  void seal(uint64_t nonce, ByteView associated, ByteView plain, uint8_t* sealed, uint8_t* tag);

  // Writes sealed.size() bytes to `plain`, which may be sealed.data(). They mean nothing unless
  // the result is true.
  [[nodiscard]] bool open(uint64_t nonce, ByteView associated, ByteView sealed, const uint8_t* tag,
                          uint8_t* plain);

 private:
  class Engine;
  struct Free {
    void operator()(Engine* engine) const;
  };

  std::unique_ptr<Engine, Free> engine_;
};

}  // namespace stampede
