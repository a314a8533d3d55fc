#include "enclave/crypto/key.h"

#include <openssl/hmac.h>

namespace stampede {

Key hkdf_expand(const Key& parent, ByteView info) {
  // One block of output is HMAC(parent, info | 0x01): RFC 5869, section 2.3.
  const Bytes message = encode(Rest{info}, uint8_t{1});
  Key child;
  STAMPEDE_CHECK(HMAC(EVP_sha256(), parent.data(), static_cast<int>(parent.size()), message.data(),
                      message.size(), child.data(), nullptr) != nullptr);
  return child;
}

}  // namespace stampede
