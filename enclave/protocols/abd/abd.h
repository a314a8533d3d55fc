// Multi-writer ABD, with quorums for replicas that restart and disks that are rolled back.
//
// Any replica coordinates. A write first learns the latest time from a read quorum, and then stores
// its value under a later one on a write quorum. Its client holds that time in between, so a retry
// through any replica is the same write. A read takes the highest tag of a read quorum, and writes
// it back only if no write quorum is known to have it. A read quorum grows with the number of its
// replicas that have restarted, until those have swept the others' registers.
//
// Replies count together only within one term, which is what fences an earlier start of a replica.
// Raft keeps the terms, and its log carries the control plane's state, which needs consensus.
#pragma once

#include "enclave/protocols/abd/registers.h"

namespace stampede::abd {

enum Type : uint8_t {
  kQuery = kFirstBuiltInType + 16,
  kTags,
  kStore,
  kStored,
  kStable,
  kScan,
  kPage
};

struct Query {
  static constexpr auto kType = kQuery;
  Term term;
  uint64_t round = 0;
  std::vector<Held> keys;
  STAMPEDE_FIELDS(term, round, keys)
};

// How a replica's register compares with the one that it was asked about.
enum Mark : uint8_t { kIsSame = 1, kIsNewer = 2, kIsStable = 4 };

// It leaves once each register that is the same or newer is stable, or on the sender's disk.
struct Tags {
  static constexpr auto kType = kTags;
  Term term;
  uint64_t round = 0;
  bool suspicious = false;
  Slot clock{};
  Slot log_end{};
  ByteView marks;  // For the first so many keys.
  ByteView newer;  // A Copy for each kIsNewer.
  STAMPEDE_FIELDS(term, round, suspicious, clock, log_end, marks, newer)
};

struct Store {
  static constexpr auto kType = kStore;
  Term term;
  uint64_t round = 0;
  ByteView copies;
  STAMPEDE_FIELDS(term, round, copies)
};

// Those, or later ones, are on the sender's disk.
struct Stored {
  static constexpr auto kType = kStored;
  Term term;
  uint64_t round = 0;
  STAMPEDE_FIELDS(term, round)
};

// Stabilisation: a quorum has these, so no read needs to write them back. It is true in any term.
struct Stable {
  static constexpr auto kType = kStable;
  std::vector<Held> keys;
  STAMPEDE_FIELDS(keys)
};

// Asks for what the sender lacks of the keys in [from, until). An empty `until` is no bound.
struct Scan {
  static constexpr auto kType = kScan;
  Term term;
  uint64_t round = 0;
  ByteView from;
  ByteView until;
  std::vector<Held> keys;  // All that it has there.
  STAMPEDE_FIELDS(term, round, from, until, keys)
};

struct Page {
  static constexpr auto kType = kPage;
  Term term;
  uint64_t round = 0;
  bool suspicious = false;
  ByteView until;  // It covers the keys before this one, which may be fewer than were asked for.
  ByteView newer;  // Copies.
  STAMPEDE_FIELDS(term, round, suspicious, until, newer)
};

using Messages = MessageSet<Query, Tags, Store, Stored, Stable, Scan, Page>;

ProtocolKind kind();

}  // namespace stampede::abd
