#include "enclave/boundary/provision.h"

namespace stampede {

ProvisionOpener::ProvisionOpener(const Key& secret, const Nonce& nonce, const PublicKey& owner)
    : secret_(secret), claims_{kProvisionVersion, nonce, x25519_public_key(secret), owner} {}

const char* ProvisionOpener::open(ByteView message, Provision& provision) const {
  Signature signature;
  if (message.size() < signature.size()) return "the provision is truncated";
  const ByteView body = message.sub(0, message.size() - signature.size());
  std::memcpy(signature.data(), body.end(), signature.size());

  ProvisionEnvelope envelope;
  if (!decode(body, envelope)) return "the provision is truncated";
  if (envelope.version != kProvisionVersion) return "the provision has an unknown version";
  if (!ed25519_verify(claims_.owner, encode(Rest{ByteView(kProvisionLabel)}, claims_, Rest{body}),
                      signature)) {
    return "the provision is not signed by this enclave's owner for this attestation";
  }

  const std::optional<Key> shared = x25519_agree(secret_, envelope.sender_key);
  Bytes plain(envelope.sealed.bytes.size());
  if (!shared || !Aead(derive_key(*shared, kProvisionLabel, claims_, envelope.sender_key))
                      .open(0, {}, envelope.sealed.bytes, envelope.tag.data(), plain.data())) {
    return "the provision is not sealed to this enclave's key";
  }
  if (!decode(plain, provision)) {
    return "the provision is malformed: the control plane and the enclave differ in version";
  }
  return nullptr;
}

}  // namespace stampede
