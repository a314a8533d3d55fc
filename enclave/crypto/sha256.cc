#include "enclave/crypto/sha256.h"

// The direct interface allocates nothing, which matters at one digest for each log entry.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

namespace stampede {

Digest sha256(ByteView first, ByteView second) {
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, first.data(), first.size());
  SHA256_Update(&context, second.data(), second.size());
  Digest digest;
  SHA256_Final(digest.data(), &context);
  return digest;
}

}  // namespace stampede
