// The operations that simulated clients send. Each write carries a number that makes it unique.
#pragma once

#include <string>

#include "host/client/core/client_core.h"

namespace stampede::sim {

// Every key and value holds this throughout, so that it shows wherever one leaks.
constexpr std::string_view kPlaintextMark = "secret-";

constexpr unsigned kMaxKeys = 16;
constexpr unsigned kBulkyKey = 999;

struct Operation {
  Access access;
  Bytes bytes;
  std::string label;
  int64_t starts_lease = 0;  // The lease whose time it starts, if any.
};

std::string key_name(unsigned key);
std::string value_text(uint64_t serial, size_t size = 0);

Operation get(unsigned key);
Operation get_all();  // But for kBulkyKey.
inline bool asks_for_previous(uint64_t serial) { return serial % 4 == 0; }
Operation put(unsigned key, uint64_t serial, size_t value_bytes = 0);
Operation erase(unsigned key, uint64_t serial);
// Not unique, so only for registers.
Operation plain_erase(unsigned key);
Operation put_and_get(unsigned key, uint64_t serial, unsigned key_to_get);
// Puts if the key was last changed after `revision`, and otherwise reads all keys.
Operation put_if_newer(unsigned key, uint64_t serial, int64_t revision);

// Leases last kLeaseUs. To stay unique, each is renewed at most once and revoked at most once.
constexpr Micros kLeaseUs = 2'000'000;
Operation grant_lease(int64_t lease);
Operation renew_lease(int64_t lease);
Operation revoke_lease(int64_t lease);
Operation put_leased(unsigned key, uint64_t serial, int64_t lease);
Operation list_leases();
// The page that a watch reads, from `revision` on.
Operation events_from(int64_t revision);

// The store's revision in a result, or 0 if it is not one.
int64_t revision_of(ByteView result);
// The value in the result of a get(). Empty if there is none.
std::string value_of(ByteView result);
// The ids in the result of list_leases().
std::vector<int64_t> leases_of(ByteView result);

}  // namespace stampede::sim
