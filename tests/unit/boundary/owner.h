// A control plane for tests: it seals any bytes for an enclave.
#pragma once

#include <openssl/evp.h>

#include "enclave/boundary/provision.h"

namespace stampede {

class Owner {
 public:
  explicit Owner(const Key& seed)
      : key_(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, seed.data(), seed.size()),
             EVP_PKEY_free) {}

  PublicKey public_key() const {
    PublicKey key;
    size_t size = key.size();
    STAMPEDE_CHECK(EVP_PKEY_get_raw_public_key(key_.get(), key.data(), &size) == 1);
    return key;
  }

  Bytes seal(const Claims& claims, ByteView plain, const Key& sender = {1}) const {
    Bytes sealed(plain.size());
    ProvisionEnvelope envelope{kProvisionVersion, x25519_public_key(sender), {}, {sealed}};
    Aead(derive_key(*x25519_agree(sender, claims.enclave_key), kProvisionLabel, claims,
                    envelope.sender_key))
        .seal(0, {}, plain, sealed.data(), envelope.tag.data());
    return sign(claims, encode(envelope));
  }

  // `body` followed by its signature.
  Bytes sign(const Claims& claims, ByteView body) const {
    const Bytes message = encode(Rest{ByteView(kProvisionLabel)}, claims, Rest{body});
    const std::shared_ptr<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    Signature signature;
    size_t size = signature.size();
    STAMPEDE_CHECK(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1);
    STAMPEDE_CHECK(EVP_DigestSign(context.get(), signature.data(), &size, message.data(),
                                  message.size()) == 1);
    return encode(Rest{body}, signature);
  }

 private:
  std::shared_ptr<EVP_PKEY> key_;
};

}  // namespace stampede
