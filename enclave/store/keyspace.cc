#include "enclave/store/keyspace.h"

namespace stampede::store {
namespace {

// The old end of the history has long left the cache.
constexpr uint64_t kPrefetchChanges = 4;

uint64_t resident_bytes_of(const Entry& entry, const Record& record) {
  return entry.key().size() + kEntryBytes + (record.lease != 0 ? kAttachmentBytes : 0);
}

}  // namespace

Keyspace::~Keyspace() {
  STAMPEDE_CHECK(observers_.empty());
  ordered_.scan({}, {}, [](Entry& entry) {
    Entry::destroy(&entry);
    return true;
  });
}

// Each pass needs what the one before has fetched.
void Keyspace::prefetch(std::vector<Lookup>& lookups) {
  for (Lookup& lookup : lookups) {
    lookup.hash = points_.hash(lookup.key);
    points_.prefetch(lookup.hash);
  }
  for (Lookup& lookup : lookups) {
    lookup.entry = points_.guess(lookup.hash);
    if (lookup.entry == nullptr) continue;
    __builtin_prefetch(lookup.entry);
    __builtin_prefetch(lookup.entry + 1);  // Its key.
  }
  for (const Lookup& lookup : lookups) {
    if (lookup.entry == nullptr) continue;
    const Record& record = lookup.entry->newest;
    vault_.prefetch(record.value, lookup.reads);
    if (!lookup.reads && record.change >= first_kept_) {
      __builtin_prefetch(&change(record.change).next, 1);
    }
  }
}

const Record* Keyspace::record_at(const Entry& entry, ChangeNumber pin, int64_t& steps) const {
  const Record* record = &entry.newest;
  for (; record->change >= pin; --steps) {
    if (record->change < first_kept_) return nullptr;
    record = &change(record->change).replaced;
  }
  return record->exists() ? record : nullptr;
}

ChangeNumber Keyspace::pin_of(kv::Revision revision) const {
  size_t low = 0;
  for (size_t high = changes_.size(); low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (changes_[middle].revision <= revision) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return first_kept_ + low;
}

kv::KeyValue Keyspace::open(const Entry& entry, const Record& record) {
  kv::KeyValue item = entry.item(record);
  item.value = vault_.open(record.value);
  return item;
}

const EntrySet& Keyspace::keys_of(kv::LeaseId lease) const {
  const auto found = attached_.find(lease);
  return found == attached_.end() ? no_keys_ : found->second;
}

const Record& Keyspace::put(ByteView key, ByteView value, kv::LeaseId lease,
                            kv::Revision revision) {
  SealedValue sealed;
  Entry& entry = seal_and_find(key, value, sealed);
  const Record& replaced = begin_change(entry, revision, false);
  set_record(entry, {entry.newest.change, replaced.exists() ? replaced.create_revision : revision,
                     revision, replaced.version + 1, sealed, lease});
  return entry.newest;
}

void Keyspace::erase(Entry& entry, kv::Revision revision) { begin_change(entry, revision, true); }

// Moves the entry's record into the history and returns it, leaving the key deleted.
const Record& Keyspace::begin_change(Entry& entry, kv::Revision revision, bool deletes) {
  const ChangeNumber number = totals_.next_change++;
  const uint64_t key_cost = deletes ? kEntryBytes + entry.key().size() : 0;
  const auto cost = static_cast<uint32_t>(kChangeBytes + entry.newest.value.size + key_cost);
  detach(entry);
  changes_.push_back({&entry, entry.newest, 0, revision, cost, deletes});
  Record& replaced = changes_.back().replaced;
  vault_.moved(replaced.value);
  if (replaced.change >= first_kept_) changes_[replaced.change - first_kept_].next = number;
  entry.newest = {number, 0, revision, 0, {}};

  totals_.revision = revision;
  totals_.history_bytes += cost;
  if (replaced.exists()) {
    --totals_.keys;
    totals_.quota_bytes -= entry.key().size() + replaced.value.size;
    totals_.resident_bytes -= resident_bytes_of(entry, replaced);
  }
  return replaced;
}

void Keyspace::set_record(Entry& entry, const Record& record) {
  entry.newest = record;
  vault_.moved(entry.newest.value);
  attach(entry);
  ++totals_.keys;
  totals_.quota_bytes += entry.key().size() + entry.newest.value.size;
  totals_.resident_bytes += resident_bytes_of(entry, record);
}

void Keyspace::attach(Entry& entry) {
  if (entry.newest.lease != 0) attached_[entry.newest.lease].insert(&entry);
}

void Keyspace::detach(Entry& entry) {
  if (entry.newest.lease == 0) return;
  const auto keys = attached_.find(entry.newest.lease);
  keys->second.erase(&entry);
  if (keys->second.empty()) attached_.erase(keys);
}

void Keyspace::start_lease(kv::LeaseId id, int64_t ttl, ClientId owner) {
  begin_lease_change(id);
  leases_.start(id, ttl, totals_.next_lease_change++, owner);
  ++totals_.leases;
  totals_.resident_bytes += kLeaseBytes;
}

void Keyspace::revoke_lease(kv::LeaseId id, kv::Revision revision) {
  while (!keys_of(id).empty()) erase(**keys_of(id).begin(), revision);
  begin_lease_change(id);
  leases_.remove(id);
  ++totals_.next_lease_change;
}

// Counts the lease out, if it exists.
void Keyspace::begin_lease_change(kv::LeaseId id) {
  const Lease* lease = leases_.find(id);
  if (lease == nullptr) return;
  for (LossObserver* observer : observers_) observer->changing(id, *lease);
  --totals_.leases;
  totals_.resident_bytes -= kLeaseBytes;
}

void Keyspace::compact(kv::Revision revision) {
  totals_.compacted = revision;
  for (; totals_.first_change < totals_.next_change; ++totals_.first_change) {
    const Change& oldest = change(totals_.first_change);
    if (oldest.revision >= revision) break;
    totals_.history_bytes -= oldest.cost;
    if (totals_.next_change - totals_.first_change > kPrefetchChanges) {
      __builtin_prefetch(&change(totals_.first_change + kPrefetchChanges).cost);
    }
  }
}

void Keyspace::trim_history(uint64_t bytes) {
  while (totals_.history_bytes > bytes) {
    const kv::Revision oldest = change(totals_.first_change).revision;
    if (oldest == totals_.revision) break;
    compact(oldest + 1);
  }
}

void Keyspace::roll_back(const Totals& earlier) {
  STAMPEDE_CHECK(earlier.first_change >= first_kept_);
  for (; totals_.next_change > earlier.next_change; --totals_.next_change) {
    Entry* entry = changes_.back().entry;
    Record& record = entry->newest;
    vault_.release(record.value);
    detach(*entry);
    record = changes_.back().replaced;
    attach(*entry);
    vault_.moved(record.value);
    changes_.pop_back();
    if (record.change >= first_kept_) {
      changes_[record.change - first_kept_].next = 0;
    } else if (!record.exists()) {
      remove(entry);
    }
  }
  leases_.roll_back(totals_.next_lease_change - earlier.next_lease_change);
  totals_ = earlier;
}

bool Keyspace::collect(ChangeNumber end, uint64_t budget) {
  for (uint64_t spent = 0; first_kept_ < end && spent < budget; ++first_kept_) {
    const Change& oldest = changes_.front();
    // The slot that a change frees takes the next value that is written.
    if (changes_.size() > kPrefetchChanges) {
      const SealedValue& soon = changes_[kPrefetchChanges].replaced.value;
      vault_.prefetch(soon, true);
      vault_.prefetch(soon, false);
    }
    for (LossObserver* observer : observers_) observer->collecting(first_kept_, oldest);
    vault_.release(oldest.replaced.value);
    if (oldest.deletes && oldest.next == 0) remove(oldest.entry);
    spent += oldest.cost;
    changes_.pop_front();
  }
  return first_kept_ < end;
}

void Keyspace::remove_observer(LossObserver* observer) {
  observers_.erase(std::find(observers_.begin(), observers_.end(), observer));
}

void Keyspace::start_history(const Totals& of_snapshot) {
  totals_.compacted = of_snapshot.compacted;
  totals_.revision = std::max<kv::Revision>(of_snapshot.compacted - 1, 1);
  first_kept_ = totals_.first_change = totals_.next_change = of_snapshot.first_change;
  totals_.next_lease_change = of_snapshot.next_lease_change;
}

bool Keyspace::load_lease(kv::LeaseId id, int64_t ttl, uint64_t renewal, ClientId owner) {
  if (const Lease* lease = leases_.find(id)) {
    return lease->ttl == ttl && lease->renewal == renewal && lease->owner == owner;
  }
  leases_.start(id, ttl, renewal, owner);
  leases_.keep_undo_for(0);
  ++totals_.leases;
  totals_.resident_bytes += kLeaseBytes;
  return true;
}

bool Keyspace::load(const kv::KeyValue& item) {
  SealedValue sealed;
  Entry& entry = seal_and_find(item.key, item.value, sealed);
  if (entry.newest.exists()) {
    vault_.release(sealed);
    return false;
  }
  set_record(entry, {0, item.create_revision, item.mod_revision, item.version, sealed, item.lease});
  return true;
}

// Adds the key if it is new. Sealing fills the time that the lookup would spend waiting for memory.
Entry& Keyspace::seal_and_find(ByteView key, ByteView value, SealedValue& sealed) {
  const uint32_t hash = points_.hash(key);
  points_.prefetch(hash);
  vault_.seal(value, sealed);
  Entry* entry = points_.find(key, hash);
  if (entry == nullptr) {
    entry = Entry::make(key, hash);
    points_.insert(entry);
    ordered_.insert(entry);
  }
  return *entry;
}

void Keyspace::remove(Entry* entry) {
  points_.erase(entry);
  ordered_.erase(entry);
  Entry::destroy(entry);
}

}  // namespace stampede::store
