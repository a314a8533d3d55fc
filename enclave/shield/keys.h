// The key hierarchy below the secrets that the control plane provisions. docs/keys.md draws it.
#pragma once

#include "enclave/crypto/aead.h"
#include "enclave/wire/ids.h"

namespace stampede {

// The same on every replica.
struct TrafficKeys {
  KeyGeneration generation{};
  Epoch first_epoch{};  // `stamp` serves the epochs from this one to the next generation's first.
  Key stamp{};
  Key channel{};
  Key client{};
  STAMPEDE_FIELDS(generation, first_epoch, stamp, channel, client)
};

struct DiskKey {
  KeyGeneration generation{};
  Key key{};
  STAMPEDE_FIELDS(generation, key)
};

// The sequencer's MAC key is the first 8 bytes of this.
inline Key stamp_key(const TrafficKeys& keys, GroupId group, Epoch epoch) {
  return derive_key(keys.stamp, "stamp", group, epoch);
}

inline Key peer_key(const TrafficKeys& keys, ReplicaId from, Incarnation incarnation,
                    ReplicaId to) {
  return derive_key(keys.channel, "peer", from, incarnation, to);
}

// For what a replica sends through the sequencer, to all.
inline Key relay_key(const TrafficKeys& keys, ReplicaId from, Incarnation incarnation) {
  return derive_key(keys.channel, "relay", from, incarnation);
}

// A client's traffic key.
inline Key client_key(const TrafficKeys& keys, ClientId client) {
  return derive_key(keys.client, "client", client);
}

// Takes the place of a traffic key while a client asks for one, and is good for nothing else.
inline Key knock_key(const Key& identity) { return derive_key(identity, "knock"); }

inline Key request_key(const Key& client, const SessionId& session) {
  return derive_key(client, "request", session);
}

inline Key reply_key(const Key& client, const SessionId& session, ReplicaId from,
                     Incarnation incarnation) {
  return derive_key(client, "reply", session, from, incarnation);
}

// A client's traffic key, sealed by the control plane under the client's own key. The generation is
// the nonce.
inline KeyTicket seal_ticket(const Key& identity, KeyGeneration generation, const Key& key) {
  KeyTicket ticket;
  Aead(derive_key(identity, "ticket"))
      .seal(raw(generation), {}, key, ticket.sealed.data(), ticket.tag.data());
  return ticket;
}

inline std::optional<Key> open_ticket(const Key& identity, KeyGeneration generation,
                                      const KeyTicket& ticket) {
  Key key;
  const bool opened = Aead(derive_key(identity, "ticket"))
                          .open(raw(generation), {}, ticket.sealed, ticket.tag.data(), key.data());
  return opened ? std::optional(key) : std::nullopt;
}

}  // namespace stampede
