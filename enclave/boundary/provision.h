// How an enclave gets its secrets: sealed to a key that it made, and signed by its owner.
//
// controlplane/stampede/attestation/ holds the other half, and tests/vectors/provision.txt holds
// the two together.
#pragma once

#include "enclave/boundary/curve25519.h"
#include "enclave/crypto/aead.h"
#include "enclave/store/store.h"

namespace stampede {

constexpr uint8_t kProvisionVersion = 1;

// What the evidence vouches for, beside the enclave's identity.
struct Claims {
  uint8_t version = kProvisionVersion;
  Nonce nonce{};
  PublicKey enclave_key{};
  PublicKey owner{};
  STAMPEDE_FIELDS(version, nonce, enclave_key, owner)
};

struct Provision {
  ReplicaConfig config;
  StoreSettings store;
  STAMPEDE_FIELDS(config, store)
};

// On the wire it is followed by the owner's signature over kProvisionLabel, the claims and itself.
struct ProvisionEnvelope {
  uint8_t version = kProvisionVersion;
  PublicKey sender_key{};  // X25519, used once.
  std::array<uint8_t, kTagBytes> tag{};
  Rest sealed;  // A Provision.
  STAMPEDE_FIELDS(version, sender_key, tag, sealed)
};

constexpr std::string_view kProvisionLabel = "stampede provision";

// The enclave's side of one attestation.
class ProvisionOpener {
 public:
  ProvisionOpener(const Key& secret, const Nonce& nonce, const PublicKey& owner);

  const Claims& claims() const { return claims_; }

  // Null if `message` held a provision from the owner for this very attestation, or else what is
  // wrong with it.
  const char* open(ByteView message, Provision& provision) const;

 private:
  Key secret_;
  Claims claims_;
};

}  // namespace stampede
