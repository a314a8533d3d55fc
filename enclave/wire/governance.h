// The control plane's operations on the governing state, and their result. docs/permissions.md
// gives the rules. Every ByteView borrows, as in kv.h.
#pragma once

#include "enclave/wire/ids.h"

namespace stampede {

// Its operations go to the governing state, and no other client's do.
constexpr ClientId kControlPlane{0};

// A limited client may do what its grant allows, and nothing without one.
constexpr bool is_limited(ClientId client) { return raw(client) >> 31 != 0; }

namespace governing {

constexpr size_t kMaxMemoBytes = 512 << 10;
constexpr size_t kMaxGrantsBytes = 256 << 10;  // All of them, encoded.
constexpr size_t kMaxPermissions = 256;        // In one grant.

struct Permission : Ordered<Permission> {
  Bytes prefix;  // Empty for every key.
  bool read = false;
  bool write = false;
  STAMPEDE_FIELDS(prefix, read, write)
};

struct ClientGrant {
  ClientId client{};
  std::vector<Permission> permissions;
  STAMPEDE_FIELDS(client, permissions)
};

struct State {
  uint64_t era = 0;
  uint64_t version = 0;
  ByteView memo;
  ByteView grants;  // ClientGrants one after another, by rising id.
  STAMPEDE_FIELDS(era, version, memo, grants)
};

enum class Action : uint8_t {
  kRead,   // Gives the state.
  kClaim,  // If the era is `held_era`, raises it to `state.era`, and gives the state.
  kWrite,  // Replaces the state, if `state` has a higher era, or the same and a higher version.
};

struct Operation {
  Action action = Action::kRead;
  uint64_t held_era = 0;
  State state;
  STAMPEDE_FIELDS(action, held_era, state)
};

// An operation that gets an error has changed nothing.
enum class Error : uint8_t { kNone, kMalformed, kTooLarge, kFenced, kStale, kGrantChanged };

inline const char* describe(Error error) {
  switch (error) {
    case Error::kNone:
      return "no error";
    case Error::kMalformed:
      return "the governing operation is malformed";
    case Error::kTooLarge:
      return "the limits are 512 KiB of memo, 256 KiB of grants and 256 permissions in a grant";
    case Error::kFenced:
      return "the cluster is in another era: another control plane has taken over";
    case Error::kStale:
      return "the cluster holds a memo that is at least as new";
    case Error::kGrantChanged:
      return "a client's grant cannot change: issue a new client";
  }
  return "unknown error";
}

struct Result {
  Error error = Error::kNone;
  State state;  // After a write or an error, only its era and version.
  STAMPEDE_FIELDS(error, state)
};

}  // namespace governing
}  // namespace stampede
