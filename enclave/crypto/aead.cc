#include "enclave/crypto/aead.h"

#include <openssl/evp.h>

namespace stampede {

void Aead::Free::operator()(evp_cipher_ctx_st* context) const { EVP_CIPHER_CTX_free(context); }

Aead::Aead(const Key& key) : context_(EVP_CIPHER_CTX_new()) {
  STAMPEDE_CHECK(context_ != nullptr);
  STAMPEDE_CHECK(
      EVP_CipherInit_ex(context_.get(), EVP_aes_256_gcm(), nullptr, key.data(), nullptr, 1) == 1);
}

void Aead::run(bool encrypt, uint64_t nonce, ByteView associated, ByteView in, uint8_t* out) {
  std::array<uint8_t, 12> iv{};
  store_be(iv.data() + 4, nonce);
  EVP_CIPHER_CTX* context = context_.get();
  STAMPEDE_CHECK(EVP_CipherInit_ex(context, nullptr, nullptr, nullptr, iv.data(), encrypt) == 1);
  const auto update = [context](uint8_t* to, ByteView from) {
    int written = 0;
    STAMPEDE_CHECK(from.size() <= INT32_MAX);
    STAMPEDE_CHECK(from.empty() || EVP_CipherUpdate(context, to, &written, from.data(),
                                                    static_cast<int>(from.size())) == 1);
  };
  update(nullptr, associated);
  update(out, in);
}

void Aead::seal(uint64_t nonce, ByteView associated, ByteView plain, uint8_t* sealed,
                uint8_t* tag) {
  run(true, nonce, associated, plain, sealed);
  int written = 0;
  STAMPEDE_CHECK(EVP_CipherFinal_ex(context_.get(), tag, &written) == 1);
  STAMPEDE_CHECK(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_GET_TAG, kTagBytes, tag) == 1);
}

bool Aead::open(uint64_t nonce, ByteView associated, ByteView sealed, const uint8_t* tag,
                uint8_t* plain) {
  std::array<uint8_t, kTagBytes> expected;
  std::memcpy(expected.data(), tag, kTagBytes);
  run(false, nonce, associated, sealed, plain);
  int written = 0;
  STAMPEDE_CHECK(
      EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_SET_TAG, kTagBytes, expected.data()) == 1);
  return EVP_CipherFinal_ex(context_.get(), expected.data(), &written) == 1;
}

}  // namespace stampede
