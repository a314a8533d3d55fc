// The public-key operations of provisioning: X25519 and Ed25519.
#pragma once

#include "enclave/boundary/calls.h"

namespace stampede {

using Signature = std::array<uint8_t, 64>;

PublicKey x25519_public_key(const Key& secret);

// HKDF-Extract (SHA-256, no salt) of the shared secret. Null if `peer` is a point of low order.
std::optional<Key> x25519_agree(const Key& secret, const PublicKey& peer);

bool ed25519_verify(const PublicKey& signer, ByteView message, const Signature& signature);

}  // namespace stampede
