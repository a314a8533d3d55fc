// AES-256-GCM, with a counter as the nonce.
#pragma once

#include <memory>

#include "enclave/crypto/key.h"

struct evp_cipher_ctx_st;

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
  struct Free {
    void operator()(evp_cipher_ctx_st* context) const;
  };
  void run(bool encrypt, uint64_t nonce, ByteView associated, ByteView in, uint8_t* out);

  std::unique_ptr<evp_cipher_ctx_st, Free> context_;
};

}  // namespace stampede
