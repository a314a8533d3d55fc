#include "enclave/store/keyspace.h"

namespace stampede::store {

Keyspace::~Keyspace() {
  STAMPEDE_CHECK(observers_.empty());
  ordered_.scan({}, {}, [](Entry& entry) {
    Entry::destroy(&entry);
    return true;
  });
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
  const auto later = std::partition_point(
      changes_.begin(), changes_.end(),
      [revision](const Change& change) { return change.revision <= revision; });
  return first_kept_ + static_cast<uint64_t>(later - changes_.begin());
}

const Record& Keyspace::put(ByteView key, ByteView value, kv::Revision revision) {
  Entry& entry = find_or_add(key);
  const Record& replaced = begin_change(entry, revision, false);
  entry.newest.create_revision = replaced.exists() ? replaced.create_revision : revision;
  entry.newest.version = replaced.version + 1;
  vault_.seal(value, entry.newest.value);
  count_in(entry);
  return entry.newest;
}

void Keyspace::erase(Entry& entry, kv::Revision revision) { begin_change(entry, revision, true); }

// Moves the entry's record into the history and returns it, leaving the key deleted.
const Record& Keyspace::begin_change(Entry& entry, kv::Revision revision, bool deletes) {
  const ChangeNumber number = totals_.next_change++;
  const uint64_t key_cost = deletes ? kEntryBytes + entry.key().size() : 0;
  const auto cost = static_cast<uint32_t>(kChangeBytes + entry.newest.value.size + key_cost);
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
    totals_.resident_bytes -= entry.key().size() + kEntryBytes;
  }
  return replaced;
}

void Keyspace::count_in(const Entry& entry) {
  ++totals_.keys;
  totals_.quota_bytes += entry.key().size() + entry.newest.value.size;
  totals_.resident_bytes += entry.key().size() + kEntryBytes;
}

void Keyspace::compact(kv::Revision revision) {
  totals_.compacted = revision;
  for (; totals_.first_change < totals_.next_change; ++totals_.first_change) {
    const Change& oldest = change(totals_.first_change);
    if (oldest.revision >= revision) break;
    totals_.history_bytes -= oldest.cost;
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
    record = changes_.back().replaced;
    vault_.moved(record.value);
    changes_.pop_back();
    if (record.change >= first_kept_) {
      changes_[record.change - first_kept_].next = 0;
    } else if (!record.exists()) {
      remove(entry);
    }
  }
  totals_ = earlier;
}

bool Keyspace::collect(ChangeNumber end, uint64_t budget) {
  for (uint64_t spent = 0; first_kept_ < end && spent < budget; ++first_kept_) {
    const Change& oldest = changes_.front();
    for (CollectionObserver* observer : observers_) observer->collecting(first_kept_, oldest);
    vault_.release(oldest.replaced.value);
    if (oldest.deletes && oldest.next == 0) remove(oldest.entry);
    spent += oldest.cost;
    changes_.pop_front();
  }
  return first_kept_ < end;
}

void Keyspace::remove_observer(CollectionObserver* observer) {
  observers_.erase(std::find(observers_.begin(), observers_.end(), observer));
}

void Keyspace::start_history(kv::Revision compacted, ChangeNumber first_change) {
  totals_.compacted = compacted;
  totals_.revision = std::max<kv::Revision>(compacted - 1, 1);
  first_kept_ = totals_.first_change = totals_.next_change = first_change;
}

bool Keyspace::load(const kv::KeyValue& item) {
  Entry& entry = find_or_add(item.key);
  if (entry.newest.exists()) return false;
  entry.newest = {0, item.create_revision, item.mod_revision, item.version, {}};
  vault_.seal(item.value, entry.newest.value);
  count_in(entry);
  return true;
}

Entry& Keyspace::find_or_add(ByteView key) {
  const uint32_t hash = points_.hash(key);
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
