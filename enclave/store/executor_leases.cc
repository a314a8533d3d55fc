// The operations on leases.
#include "enclave/store/executor.h"

namespace stampede::store {
namespace {

using kv::Error;

// Far from the small ids that people choose.
constexpr uint64_t kFirstPickedId = uint64_t{1} << 62;

}  // namespace

Error Executor::execute(const kv::LeaseGrant& grant, kv::Result& result) {
  const Leases::Table& table = keyspace_.leases().table();
  auto id = static_cast<uint64_t>(grant.id);
  if (id == 0) {
    id = kFirstPickedId + keyspace_.totals().next_lease_change;
    for (auto taken = table.find(id); taken != table.end() && taken->first == id; ++taken, ++id) {
      ++other_work_;
    }
  }
  if (table.count(id) != 0) return Error::kLeaseExists;
  result.lease = static_cast<kv::LeaseId>(id);
  result.ttl = std::max(grant.ttl, kv::kMinLeaseSeconds);
  keyspace_.start_lease(result.lease, result.ttl);
  return Error::kNone;
}

Error Executor::execute(const kv::LeaseRevoke& revoke, kv::Result& result) {
  if (keyspace_.leases().find(revoke.id) == nullptr) return Error::kLeaseNotFound;
  const size_t keys = keyspace_.keys_of(revoke.id).size();
  keyspace_.revoke_lease(revoke.id, write_revision_);
  result.count = static_cast<int64_t>(keys);
  other_work_ += 2 * keys;
  return Error::kNone;
}

Error Executor::execute(const kv::LeaseRenew& renew, kv::Result& result) {
  const Lease* lease = keyspace_.leases().find(renew.id);
  if (lease == nullptr) return Error::kLeaseNotFound;
  result.lease = renew.id;
  result.ttl = lease->ttl;
  keyspace_.start_lease(renew.id, result.ttl);
  return Error::kNone;
}

Error Executor::execute(const kv::LeaseTimeToLive& query, kv::Result& result) {
  const Lease* lease = keyspace_.leases().find(query.id);
  if (lease == nullptr) return Error::kLeaseNotFound;
  const EntrySet& keys = keyspace_.keys_of(query.id);
  result.lease = query.id;
  result.ttl = lease->ttl;
  result.remaining_ttl = reads_clock_ ? keyspace_.leases().seconds_left(*lease) : lease->ttl;
  result.count = static_cast<int64_t>(keys.size());
  if (!query.keys) return Error::kNone;

  auto next = keys.lower_bound(query.from);
  for (; next != keys.end() && !page_is_full(); ++next, --page_keys_left_) {
    add_item(kv::KeyValue{(*next)->key()});
  }
  if (next != keys.end()) result.resume_key = (*next)->key();
  result.items = items_;
  return Error::kNone;
}

Error Executor::execute(const kv::LeaseList& list, kv::Result& result) {
  const Leases::Table& table = keyspace_.leases().table();
  auto next = table.lower_bound(static_cast<uint64_t>(list.from));
  for (; next != table.end() && !page_is_full(); ++next, --page_keys_left_) {
    kv::KeyValue item;
    item.lease = static_cast<kv::LeaseId>(next->first);
    add_item(item);
  }
  result.more = next != table.end();
  if (result.more) result.lease = static_cast<kv::LeaseId>(next->first);
  result.items = items_;
  return Error::kNone;
}

}  // namespace stampede::store
