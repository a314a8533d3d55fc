#include "enclave/boundary/curve25519.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <memory>

namespace stampede {
namespace {

template <class T>
std::unique_ptr<T, void (*)(T*)> own(T* object, void (*release)(T*)) {
  STAMPEDE_CHECK(object != nullptr);
  return {object, release};
}

auto load_secret(const Key& secret) {
  return own(EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, nullptr, secret.data(), secret.size()),
             EVP_PKEY_free);
}

// Any 32 bytes load. They are checked when they are used.
auto load_public(int type, const PublicKey& key) {
  return own(EVP_PKEY_new_raw_public_key(type, nullptr, key.data(), key.size()), EVP_PKEY_free);
}

}  // namespace

PublicKey x25519_public_key(const Key& secret) {
  PublicKey key;
  size_t size = key.size();
  STAMPEDE_CHECK(EVP_PKEY_get_raw_public_key(load_secret(secret).get(), key.data(), &size) == 1);
  return key;
}

std::optional<Key> x25519_agree(const Key& secret, const PublicKey& peer) {
  const auto context = own(EVP_PKEY_CTX_new(load_secret(secret).get(), nullptr), EVP_PKEY_CTX_free);
  Key shared;
  size_t size = shared.size();
  if (EVP_PKEY_derive_init(context.get()) != 1 ||
      EVP_PKEY_derive_set_peer(context.get(), load_public(EVP_PKEY_X25519, peer).get()) != 1 ||
      EVP_PKEY_derive(context.get(), shared.data(), &size) != 1) {
    return std::nullopt;
  }
  const Key salt{};
  Key extracted;
  STAMPEDE_CHECK(HMAC(EVP_sha256(), salt.data(), salt.size(), shared.data(), shared.size(),
                      extracted.data(), nullptr) != nullptr);
  return extracted;
}

bool ed25519_verify(const PublicKey& signer, ByteView message, const Signature& signature) {
  const auto key = load_public(EVP_PKEY_ED25519, signer);
  const auto context = own(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  return EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
         EVP_DigestVerify(context.get(), signature.data(), signature.size(), message.data(),
                          message.size()) == 1;
}

}  // namespace stampede
