// What a limited client may do, in a form that is quick to ask.
#pragma once

#include <map>

#include "enclave/wire/governance.h"
#include "enclave/wire/kv.h"

namespace stampede {

// The keys that start with any of some prefixes.
class KeySet {
 public:
  // Prefixes come in rising order.
  void add(ByteView prefix) {
    const Bytes end = kv::prefix_end(prefix);
    if (spans_.empty() || !reaches(spans_.rbegin()->second, prefix)) {
      spans_.emplace(prefix.text(), end);
    } else if (Bytes& last = spans_.rbegin()->second; !takes_in(last, end)) {
      last = end;
    }
  }

  bool empty() const { return spans_.empty(); }

  // Whether it has `key`, and all of the range if there is an `end`, which is as in kv::Range.
  bool covers(ByteView key, ByteView end = {}) const {
    const auto after = spans_.upper_bound(key.text());
    if (after == spans_.begin()) return false;
    const ByteView own_end = std::prev(after)->second;
    if (kv::is_open_end(own_end)) return true;
    return key.text() < own_end.text() && takes_in(own_end, end);
  }

 private:
  static bool reaches(ByteView end, ByteView key) {
    return kv::is_open_end(end) || key.text() <= end.text();
  }
  static bool takes_in(ByteView end, ByteView other_end) {
    return kv::is_open_end(other_end) ? kv::is_open_end(end) : reaches(end, other_end);
  }

  std::map<std::string, Bytes, std::less<>> spans_;  // From first key to end. No two touch.
};

struct Grant {
  explicit Grant(governing::ClientGrant given) : client(given.client) {
    std::sort(given.permissions.begin(), given.permissions.end());
    for (const governing::Permission& permission : given.permissions) {
      if (permission.read) readable.add(permission.prefix);
      if (permission.write) writable.add(permission.prefix);
    }
  }

  ClientId client;
  KeySet readable;
  KeySet writable;
};

}  // namespace stampede
