// The operations on leases.
#include "enclave/store/executor.h"

namespace stampede::store {
namespace {

using kv::Error;

// Far from the small ids that people choose.
constexpr uint64_t kFirstPickedId = uint64_t{1} << 62;

}  // namespace

const Lease* Executor::visible_lease(kv::LeaseId id) const {
  const Lease* lease = keyspace_.leases().find(id);
  return lease != nullptr && (grant_ == nullptr || lease->owner == grant_->client) ? lease
                                                                                   : nullptr;
}

// So all the keys on a limited client's lease are ones that it may delete.
Error Executor::check_attachment(kv::LeaseId id) const {
  const Lease* lease = visible_lease(id);
  if (lease == nullptr) return Error::kLeaseNotFound;
  return grant_ == nullptr && is_limited(lease->owner) ? Error::kLeaseReserved : Error::kNone;
}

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
  keyspace_.start_lease(result.lease, result.ttl, grant_ != nullptr ? grant_->client : kNoOwner);
  return Error::kNone;
}

Error Executor::execute(const kv::LeaseRevoke& revoke, kv::Result& result) {
  if (visible_lease(revoke.id) == nullptr) return Error::kLeaseNotFound;
  const size_t keys = keyspace_.keys_of(revoke.id).size();
  keyspace_.revoke_lease(revoke.id, write_revision_);
  result.count = static_cast<int64_t>(keys);
  other_work_ += 2 * keys;
  return Error::kNone;
}

Error Executor::execute(const kv::LeaseRenew& renew, kv::Result& result) {
  const Lease* lease = visible_lease(renew.id);
  if (lease == nullptr) return Error::kLeaseNotFound;
  result.lease = renew.id;
  result.ttl = lease->ttl;
  keyspace_.start_lease(renew.id, result.ttl, lease->owner);
  return Error::kNone;
}

Error Executor::execute(const kv::LeaseTimeToLive& query, kv::Result& result) {
  const Lease* lease = visible_lease(query.id);
  if (lease == nullptr) return Error::kLeaseNotFound;
  const EntrySet& keys = keyspace_.keys_of(query.id);
  result.lease = query.id;
  result.ttl = lease->ttl;
  result.remaining_ttl = reads_clock_ ? keyspace_.leases().seconds_left(*lease) : lease->ttl;
  const auto readable = [this](const Entry* entry) { return may_read(entry->key()); };
  result.count = static_cast<int64_t>(keys.size());
  if (grant_ != nullptr) {
    result.count = std::count_if(keys.begin(), keys.end(), readable);
    other_work_ += keys.size();
  }
  if (!query.keys) return Error::kNone;

  auto next = std::find_if(keys.lower_bound(query.from), keys.end(), readable);
  for (; next != keys.end() && !page_is_full(); --page_keys_left_) {
    add_item(kv::KeyValue{(*next)->key()});
    next = std::find_if(std::next(next), keys.end(), readable);
  }
  if (next != keys.end()) result.resume_key = (*next)->key();
  result.items = items_;
  return Error::kNone;
}

Error Executor::execute(const kv::LeaseList& list, kv::Result& result) {
  const auto take = [&](kv::LeaseId id) {
    result.more = page_is_full();
    if (result.more) {
      result.lease = id;
      return false;
    }
    kv::KeyValue item;
    item.lease = id;
    add_item(item);
    --page_keys_left_;
    return true;
  };
  keyspace_.leases().list(grant_ != nullptr ? grant_->client : kNoOwner, list.from, take);
  result.items = items_;
  return Error::kNone;
}

}  // namespace stampede::store
