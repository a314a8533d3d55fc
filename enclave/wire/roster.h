// Who votes. docs/membership.md has the rules by which that changes.
#pragma once

#include <algorithm>

#include "enclave/wire/ids.h"

namespace stampede {

// The newest known incarnation of each replica, by rising id.
using Table = std::vector<Member>;

inline const Member* find_member(const Table& table, ReplicaId id) {
  const auto found = std::find_if(table.begin(), table.end(),
                                  [id](const Member& member) { return member.id == id; });
  return found != table.end() ? &*found : nullptr;
}

inline bool names(const Table& table, const Member& member) {
  return std::find(table.begin(), table.end(), member) != table.end();
}

// Numbered by the control plane, from 1. No two rosters have one number.
enum class RosterNumber : uint32_t {};

struct Roster {
  RosterNumber number{};
  std::vector<ReplicaId> ids;   // Rising. There are max(M, F) + F + 1.
  uint8_t max_crashed = 0;      // F
  uint8_t max_rolled_back = 0;  // M
  STAMPEDE_FIELDS(number, ids, max_crashed, max_rolled_back)

  bool has(ReplicaId id) const { return std::binary_search(ids.begin(), ids.end(), id); }
};

// With `next` the voters are joint: each decision needs a quorum of both rosters.
struct Voters {
  Roster now;
  std::optional<Roster> next;
  STAMPEDE_FIELDS(now, next)

  bool has(ReplicaId id) const { return now.has(id) || (next && next->has(id)); }
};

// Where a client finds a replica: its IPv4 address and port, as the transport packs them.
struct ReplicaAddress {
  ReplicaId id{};
  uint64_t address = 0;
  STAMPEDE_FIELDS(id, address)
};

}  // namespace stampede
