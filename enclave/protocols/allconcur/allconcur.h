// AllConcur: leaderless atomic broadcast, in rounds over an overlay digraph.
//
// In each round every member floods one batch. A member that suspects a predecessor takes no more
// from it in that round, and says so. From those notifications each member tracks who may still
// have a batch that it lacks, and stops waiting once all of those have failed.
//
// Suspicion may be false, so that alone could split the cluster. A member therefore votes for the
// set of batches that it ends with, once a round, and a round is decided by a quorum of equal
// votes. Its batches go into the log by origin, and those whose batch it lacks are members no more.
// They follow the log, and come back with the next term. So does a round that no quorum decides.
#pragma once

#include "enclave/protocols/protocol.h"

namespace stampede::allconcur {

enum Type : uint8_t { kBatch = kFirstBuiltInType + 8, kNews };

struct Batch {
  static constexpr auto kType = kBatch;
  Term term;
  uint64_t round = 0;
  uint8_t origin = 0;
  ByteView records;  // Each behind a varint length.
  STAMPEDE_FIELDS(term, round, origin, records)
};

// What one replica says of itself. Others pass it on unchanged.
struct Row : Ordered<Row> {
  uint64_t serial = 0;  // A higher one replaces it.
  uint64_t round = 0;
  Slot base{};            // The end of the log before the round.
  MemberSet members = 0;  // Of the round: the set that decided the one before.
  MemberSet held = 0;     // Whose batches it has.
  MemberSet suspects = 0;
  MemberSet vote = 0;
  Slot end{};
  std::optional<Slot> stored;
  STAMPEDE_FIELDS(serial, round, base, members, held, suspects, vote, end, stored)
};

struct News {
  static constexpr auto kType = kNews;
  Term term;
  std::vector<Row> rows;  // By replica.
  Micros asked_at = 0;    // Unless 0, the sender wants News back,
  Micros echo = 0;        // with that here.
  STAMPEDE_FIELDS(term, rows, asked_at, echo)
};

using Messages = MessageSet<Batch, News>;

ProtocolKind kind();

}  // namespace stampede::allconcur
