// The built-in service: a key-value store with etcd's data model. Its operations and results are in
// enclave/wire/kv.h. Keys and metadata stay inside the enclave; values are sealed in host memory.
#pragma once

#include "enclave/platform/platform.h"
#include "enclave/state_machine.h"

namespace stampede {

// Results depend on these, so they are the same on every replica.
struct StoreSettings {
  uint64_t quota_bytes = uint64_t{2} << 30;  // The current keys and values.
  uint64_t resident_bytes = 256 << 20;       // The current keys, their metadata, and leases.
  uint64_t history_bytes = 64 << 20;         // Past this the oldest revisions are compacted.
  // One operation's result ends in a continuation once it has this many bytes or has visited this
  // many keys.
  uint32_t page_bytes = 1 << 20;
  uint32_t page_keys = 1 << 14;
  uint32_t atomic_keys = 1 << 17;  // What one operation may compare and delete, or a lease hold.
  STAMPEDE_FIELDS(quota_bytes, resident_bytes, history_bytes, page_bytes, page_keys, atomic_keys)
};

// Null if a store can run with `settings`, or else what is wrong with them.
const char* store_settings_error(const StoreSettings& settings);

// Logical figures, equal on replicas that have applied the same operations.
struct StoreUsage {
  int64_t revision = 1;
  int64_t compacted = -1;  // Reads below this revision fail.
  uint64_t keys = 0;
  uint64_t quota_bytes = 0;
  uint64_t resident_bytes = 0;
  uint64_t history_bytes = 0;
  uint64_t leases = 0;
  STAMPEDE_FIELDS(revision, compacted, keys, quota_bytes, resident_bytes, history_bytes, leases)
};

class Store : public StateMachine, public LimitedAccess {
 public:
  LimitedAccess* limited_access() final { return this; }

  virtual StoreUsage usage() const = 0;

  // A digest of all that can affect a result, history included. It reads the whole store in one
  // call, so it is for tests.
  virtual Digest hash() = 0;
};

// store_settings_error(settings) must be null. `host_memory` outlives the store.
std::unique_ptr<Store> make_store(const StoreSettings& settings, HostMemory& host_memory,
                                  Random& random);

// Both references outlive the factory.
inline StateMachineFactory store_factory(const StoreSettings& settings, HostMemory& host_memory,
                                         Random& random) {
  return [settings, &host_memory, &random] { return make_store(settings, host_memory, random); };
}

}  // namespace stampede
