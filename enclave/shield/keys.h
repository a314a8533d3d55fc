// The key hierarchy below the secrets that the control plane provisions.
#pragma once

#include "enclave/crypto/key.h"
#include "enclave/wire/ids.h"

namespace stampede {

struct Secrets {
  Key stamp{};
  Key channel{};
  Key client{};
  Key witness{};
  Key disk{};  // Unlike the others, different for each replica.
  STAMPEDE_FIELDS(stamp, channel, client, witness, disk)
};

// The sequencer's MAC key is the first 8 bytes of this.
inline Key stamp_key(const Secrets& secrets, GroupId group, Epoch epoch) {
  return derive_key(secrets.stamp, "stamp", group, epoch);
}

inline Key peer_key(const Secrets& secrets, ReplicaId from, Incarnation incarnation, ReplicaId to) {
  return derive_key(secrets.channel, "peer", from, incarnation, to);
}

// For what a replica sends through the sequencer, to all.
inline Key relay_key(const Secrets& secrets, ReplicaId from, Incarnation incarnation) {
  return derive_key(secrets.channel, "relay", from, incarnation);
}

inline Key client_key(const Secrets& secrets, ClientId client) {
  return derive_key(secrets.client, "client", client);
}

inline Key request_key(const Key& client, const SessionId& session) {
  return derive_key(client, "request", session);
}

inline Key reply_key(const Key& client, const SessionId& session, ReplicaId from,
                     Incarnation incarnation) {
  return derive_key(client, "reply", session, from, incarnation);
}

// Shows the control plane that an enclave saw `mark` committed.
inline Key witness_proof(const Secrets& secrets, const WriteMark& mark) {
  return derive_key(secrets.witness, "witness", mark);
}

}  // namespace stampede
