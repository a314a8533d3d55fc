#include "enclave/store/snapshot.h"

#include "enclave/wire/governance.h"
#include "enclave/wire/limits.h"

namespace stampede::store {
namespace {

constexpr uint8_t kFormat = 1;
// Keys and records that one call may look at.
constexpr int64_t kStepsPerChunk = 1 << 14;
// No store gets this far, and counters below it cannot overflow.
constexpr int64_t kMaxCounter = int64_t{1} << 62;

Bytes header_of(const Totals& totals) {
  return encode(kFormat, static_cast<const StoreUsage&>(totals), totals.first_change,
                totals.next_change, totals.next_lease_change);
}

// A lease is an item with no key.
kv::KeyValue item_of(kv::LeaseId id, const Lease& lease) {
  return {{}, raw(lease.owner), static_cast<int64_t>(lease.renewal), lease.ttl, {}, id};
}

}  // namespace

KeyspaceReader::KeyspaceReader(Keyspace& keyspace)
    : keyspace_(keyspace),
      moment_(keyspace.totals()),
      next_change_(moment_.first_change),
      saved_keys_(keyspace.vault()),
      saved_changes_(keyspace.vault()) {
  keyspace_.add_observer(this);
}

KeyspaceReader::~KeyspaceReader() { keyspace_.remove_observer(this); }

bool KeyspaceReader::next(size_t size_hint, Bytes& chunk) {
  const size_t start = chunk.size();
  const size_t full = start + std::clamp<size_t>(size_hint, 1, SIZE_MAX - start);
  if (!started_) append(chunk, header_of(moment_));
  started_ = true;

  while (chunk.size() < full && saved_keys_.pop(chunk)) {
  }
  if (chunk.size() < full && next_lease_) read_leases(full, chunk);
  if (chunk.size() < full && !next_lease_ && next_key_) read_keys(full, chunk);
  if (next_key_) {
    // All that it passed was too new. An empty item says nothing.
    if (chunk.size() == start) kv::SparseWriter(chunk).put(kv::KeyValue{});
    return true;
  }
  while (chunk.size() < full && saved_changes_.pop(chunk)) {
  }
  while (chunk.size() < full && next_change_ < moment_.next_change) {
    look_ahead();
    const Change& change = keyspace_.change(next_change_++);
    kv::SparseWriter(chunk).put(keyspace_.open(*change.entry, keyspace_.written_by(change)));
  }
  return chunk.size() > start;
}

// A change's record lies with the next change to its key, and its value anywhere in host memory.
void KeyspaceReader::look_ahead() {
  constexpr ChangeNumber kAhead = 8;
  if (next_change_ + 2 * kAhead >= moment_.next_change) return;
  const Change& far = keyspace_.change(next_change_ + 2 * kAhead);
  __builtin_prefetch(far.entry);
  __builtin_prefetch(&keyspace_.written_by(far));
  __builtin_prefetch(&keyspace_.written_by(far).value);
  const Change& near = keyspace_.change(next_change_ + kAhead);
  __builtin_prefetch(near.entry + 1);  // Its key.
  keyspace_.vault().prefetch(keyspace_.written_by(near).value, true);
}

void KeyspaceReader::read_leases(size_t full, Bytes& chunk) {
  const Leases::Table& table = keyspace_.leases().table();
  auto next = table.lower_bound(*next_lease_);
  for (int64_t steps = kStepsPerChunk; next != table.end() && chunk.size() < full && steps > 0;
       ++next, --steps) {
    if (next->second.renewal >= moment_.next_lease_change) continue;
    kv::SparseWriter(chunk).put(item_of(static_cast<kv::LeaseId>(next->first), next->second));
  }
  next_lease_ = next == table.end() ? std::nullopt : std::optional(next->first);
}

void KeyspaceReader::read_keys(size_t full, Bytes& chunk) {
  std::optional<Bytes> stopped_at;
  int64_t steps = kStepsPerChunk;
  keyspace_.all_entries().scan(*next_key_, {}, [&](const Entry& entry) {
    if (chunk.size() >= full || steps <= 0) {
      stopped_at = entry.key().copy();
      return false;
    }
    const Record* record = keyspace_.record_at(entry, moment_.first_change, --steps);
    if (record != nullptr) kv::SparseWriter(chunk).put(keyspace_.open(entry, *record));
    return true;
  });
  next_key_ = std::move(stopped_at);
}

void KeyspaceReader::collecting(ChangeNumber number, const Change& change) {
  if (number < moment_.first_change) return;
  const Record& replaced = change.replaced;
  if (replaced.exists() && replaced.change < moment_.first_change && next_key_ &&
      change.entry->key().text() >= ByteView(*next_key_).text()) {
    save(saved_keys_, keyspace_.open(*change.entry, replaced));
  }
  if (number == next_change_ && number < moment_.next_change) {
    save(saved_changes_, keyspace_.open(*change.entry, keyspace_.written_by(change)));
    ++next_change_;
  }
}

// If the change is undone, the lease may be in the snapshot twice.
void KeyspaceReader::changing(kv::LeaseId id, const Lease& lease) {
  const bool ahead = next_lease_ && static_cast<uint64_t>(id) >= *next_lease_;
  if (ahead && lease.renewal < moment_.next_lease_change) save(saved_keys_, item_of(id, lease));
}

void KeyspaceReader::save(Spill& spill, const kv::KeyValue& item) {
  item_.clear();
  kv::SparseWriter(item_).put(item);
  spill.push(item_);
}

bool Restorer::add(ByteView chunk) {
  Reader reader(chunk);
  if (failed_ || (!expected_ && !start(reader))) {
    failed_ = true;
    return false;
  }
  const bool parsed =
      kv::for_each_item(reader.raw(reader.remaining()), [&](const kv::KeyValue& item) {
        if (failed_) return;
        if (item.key.empty()) {
          failed_ = item.lease != 0 && !load_lease(item);
          return;
        }
        failed_ = item.key.size() > kv::kMaxKeyBytes || item.value.size() > kMaxOperationBytes ||
                  !(item.mod_revision < expected_->compacted ? load(item) : replay(item));
      });
  failed_ = failed_ || !parsed || keyspace_.fault() != nullptr;
  return !failed_;
}

bool Restorer::is_complete() const {
  return !failed_ && expected_ && header_of(keyspace_.totals()) == header_of(*expected_) &&
         expected_->compacted <= expected_->revision;
}

bool Restorer::start(Reader& reader) {
  uint8_t format = 0;
  Totals totals;
  reader(format, static_cast<StoreUsage&>(totals), totals.first_change, totals.next_change,
         totals.next_lease_change);
  if (!reader.ok() || format != kFormat || totals.compacted < -1 ||
      totals.compacted > kMaxCounter || totals.first_change == 0 ||
      totals.first_change > kMaxCounter || totals.next_lease_change > kMaxCounter) {
    return false;
  }
  expected_ = totals;
  keyspace_.start_history(totals);
  return true;
}

bool Restorer::load_lease(const kv::KeyValue& item) {
  const auto renewal = static_cast<uint64_t>(item.mod_revision);
  const auto owner = static_cast<ClientId>(item.create_revision);
  return raw(owner) == item.create_revision && (owner == kNoOwner || is_limited(owner)) &&
         item.version >= kv::kMinLeaseSeconds && item.version <= kv::kMaxLeaseSeconds &&
         renewal < expected_->next_lease_change &&
         keyspace_.load_lease(item.lease, item.version, renewal, owner);
}

bool Restorer::load(const kv::KeyValue& item) {
  return keyspace_.totals().next_change == expected_->first_change && item.create_revision > 1 &&
         item.create_revision <= item.mod_revision && item.version > 0 &&
         item.version <= kMaxCounter && keyspace_.load(item);
}

bool Restorer::replay(const kv::KeyValue& item) {
  const Totals& totals = keyspace_.totals();
  const bool continues =
      item.mod_revision == totals.revision && totals.next_change > totals.first_change;
  if (!continues && item.mod_revision != totals.revision + 1) return false;
  if (item.version != 0) {
    const Record& record = keyspace_.put(item.key, item.value, item.lease, item.mod_revision);
    return record.version == item.version && record.create_revision == item.create_revision;
  }
  Entry* entry = keyspace_.find(item.key);
  if (entry == nullptr || !entry->newest.exists()) return false;
  keyspace_.erase(*entry, item.mod_revision);
  return true;
}

}  // namespace stampede::store
