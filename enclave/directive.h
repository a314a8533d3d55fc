// All that the control plane may change while an enclave runs. An enclave starts with one, and each
// later one replaces it whole. A host can withhold a directive, and cannot read or forge it.
#pragma once

#include "enclave/shield/keys.h"
#include "enclave/wire/roster.h"

namespace stampede {

// A client that may connect.
struct ClientEntry {
  ClientId id{};
  Key knock{};       // knock_key() of the client's own key, which no enclave has.
  KeyTicket ticket;  // Its traffic key of the generation `sending`.
  STAMPEDE_FIELDS(id, knock, ticket)
};

struct Directive {
  uint64_t serial = 0;  // From 1. Only a higher one replaces it.

  // The keys that it accepts: one generation, or during a rotation two, rising.
  std::vector<TrafficKeys> keys;
  KeyGeneration sending{};
  DiskKey disk;                      // For new files. Different for each replica.
  std::vector<ClientEntry> clients;  // By rising id.

  // The voters of every roster from `roster` to `target`, and the newcomers that are catching up.
  // One that has never started is at incarnation 1.
  Table members;
  ReplicaId last_replica{};  // The highest id ever issued. Any up to it that is no member has left.
  std::vector<ReplicaAddress> addresses;
  Roster roster;  // The first, or the newest that an enclave has reported. No older one elects.
  std::optional<Roster> target;     // To change to. Its number is higher.
  std::optional<ReplicaId> leader;  // Who should lead, if it can now.
  // The voters that seem to work, in the order of a chain: at least a commit quorum, or empty for
  // all. A broken chain cannot record a new serial, so this alone is also taken under the same one.
  std::vector<ReplicaId> lineup;
  STAMPEDE_FIELDS(serial, keys, sending, disk, clients, members, last_replica, addresses, roster,
                  target, leader, lineup)
};

// Null if `directive` makes sense, or else what is wrong with it.
const char* directive_error(const Directive& directive);

// What an enclave vouches for to its control plane. Each fact stays true, so a replay is harmless.
struct Report {
  uint64_t directive = 0;  // It has taken this one.
  WriteMark witness;       // This write is committed.
  RosterNumber roster{};   // A quorum has installed a view of this roster alone. 0 says nothing.
  KeyGeneration oldest_disk_key{};  // Its stored state needs no older key.
  STAMPEDE_FIELDS(directive, witness, roster, oldest_disk_key)
};

inline Key report_proof(const Key& control, const Report& report) {
  return derive_key(control, "report", report);
}

// How a directive travels: AES-256-GCM under derive_key(control, "directive", salt), with nonce 0.
struct SealedDirective {
  std::array<uint8_t, 16> salt{};  // Random.
  std::array<uint8_t, kTagBytes> tag{};
  Rest sealed;
  STAMPEDE_FIELDS(salt, tag, sealed)
};

// Null if `message` held a directive for the enclave with this control key, or else what is wrong.
const char* open_directive(const Key& control, ByteView message, Directive& directive);

}  // namespace stampede
