// Keys with their versions. An entry holds its key's newest record, and each change in the history
// holds the record that it replaced. That one list serves reads of the past, undo and snapshots.
//
// Compaction is logical: it moves a boundary, alike on every replica, and can be undone. Collection
// frees what lies behind the boundary later, at each replica's own pace, and changes no result.
#pragma once

#include "enclave/fifo.h"
#include "enclave/store/leases.h"
#include "enclave/store/ordered_index.h"
#include "enclave/store/point_index.h"
#include "enclave/store/store.h"

namespace stampede::store {

// What the limits count for each thing, beside its bytes. All are above the most that the
// structures and the allocator's headers take.
constexpr uint64_t kEntryBytes = 192;
constexpr uint64_t kChangeBytes = 256;
constexpr uint64_t kLeaseBytes = 256;
constexpr uint64_t kAttachmentBytes = 64;  // For a key that has a lease.

struct Change {
  Entry* entry;
  Record replaced;
  ChangeNumber next;  // The next change to the same key, or 0.
  kv::Revision revision;
  uint32_t cost;  // Its share of `history_bytes`.
  bool deletes;
};

// The logical state beside the records. Saving it is all that undo needs.
struct Totals : StoreUsage {
  ChangeNumber first_change = 1;  // The history holds every change from revision `compacted` on.
  ChangeNumber next_change = 1;
  uint64_t next_lease_change = 1;  // Each grant, renewal and revocation is one.
};

// Hears of state just before it is lost.
class LossObserver {
 public:
  virtual ~LossObserver() = default;

  // This change, the oldest, is about to be freed with the record that it replaced.
  virtual void collecting(ChangeNumber number, const Change& change) = 0;
  // The lease is about to be renewed or revoked.
  virtual void changing(kv::LeaseId id, const Lease& lease) = 0;
};

struct ByKey {
  using is_transparent = void;
  static std::string_view text(const Entry* entry) { return entry->key().text(); }
  static std::string_view text(ByteView key) { return key.text(); }
  template <class A, class B>
  bool operator()(const A& a, const B& b) const {
    return text(a) < text(b);
  }
};
using EntrySet = std::set<Entry*, ByKey>;

class Keyspace {
 public:
  Keyspace(HostMemory& host, Random& random) : vault_(host, random), points_(random) {}
  ~Keyspace();

  const Totals& totals() const { return totals_; }
  Vault& vault() { return vault_; }
  Leases& leases() { return leases_; }
  const char* fault() const { return vault_.fault(); }

  Entry* find(ByteView key) const { return points_.find(key, points_.hash(key)); }

  // Brings into the cache what reading or replacing these keys will touch.
  struct Lookup {
    ByteView key;
    bool reads = false;
    uint32_t hash = 0;
    const Entry* entry = nullptr;
  };
  void prefetch(std::vector<Lookup>& lookups);

  // Calls visit(Entry&) for each key of an operation's range that exists or has a change in the
  // history, until it returns false. Every replica visits the same keys.
  template <class Visit>
  void scan(ByteView key, ByteView end, const Visit& visit) const {
    const auto visit_known = [&](Entry& entry) {
      return !(entry.newest.exists() || entry.newest.change >= totals_.first_change) ||
             visit(entry);
    };
    if (!end.empty()) {
      ordered_.scan(key, kv::is_open_end(end) ? ByteView() : end, visit_known);
    } else if (Entry* entry = find(key)) {
      visit_known(*entry);
    }
  }
  // Also holds the keys that are waiting to be collected.
  const OrderedIndex& all_entries() const { return ordered_; }

  // The entry's record at `pin`, or null if the key did not exist or the record has been collected.
  // Takes one from `steps` for each newer record that it passes.
  const Record* record_at(const Entry& entry, ChangeNumber pin, int64_t& steps) const;
  // The pin that shows `revision`, which is not compacted.
  ChangeNumber pin_of(kv::Revision revision) const;

  const Change& change(ChangeNumber number) const { return changes_[number - first_kept_]; }
  const Record& written_by(const Change& change) const {
    return change.next == 0 ? change.entry->newest : this->change(change.next).replaced;
  }

  // The record as a whole item, valid until the vault opens another value.
  kv::KeyValue open(const Entry& entry, const Record& record);
  const EntrySet& keys_of(kv::LeaseId lease) const;

  // `revision` is the current one or the next.
  const Record& put(ByteView key, ByteView value, kv::LeaseId lease, kv::Revision revision);
  void erase(Entry& entry, kv::Revision revision);
  // Grants the lease, or renews it.
  void start_lease(kv::LeaseId id, int64_t ttl, ClientId owner);
  // Deletes its keys too, in key order.
  void revoke_lease(kv::LeaseId id, kv::Revision revision);
  void compact(kv::Revision revision);
  // Compacts until the history is within `bytes`, or is the newest revision alone.
  void trim_history(uint64_t bytes);
  void roll_back(const Totals& earlier);

  // Frees about `budget` bytes of the changes before `end`. True if some are left.
  bool collect(ChangeNumber end, uint64_t budget);
  void add_observer(LossObserver* observer) { observers_.push_back(observer); }
  void remove_observer(LossObserver* observer);

  // For a restore: an empty keyspace takes the start of the history, then each key as it was there.
  void start_history(const Totals& of_snapshot);
  // False if the key is there already.
  bool load(const kv::KeyValue& item);
  // False if the lease is there already with other terms.
  bool load_lease(kv::LeaseId id, int64_t ttl, uint64_t renewal, ClientId owner);

 private:
  Entry& seal_and_find(ByteView key, ByteView value, SealedValue& sealed);
  void remove(Entry* entry);
  const Record& begin_change(Entry& entry, kv::Revision revision, bool deletes);
  void set_record(Entry& entry, const Record& record);
  void attach(Entry& entry);
  void detach(Entry& entry);
  void begin_lease_change(kv::LeaseId id);

  Vault vault_;
  PointIndex points_;
  OrderedIndex ordered_;
  Fifo<Change> changes_;         // The vault keeps their addresses.
  ChangeNumber first_kept_ = 1;  // The number of changes_.front().
  Leases leases_;
  std::map<kv::LeaseId, EntrySet> attached_;  // Follows the newest records. No set is empty.
  const EntrySet no_keys_{};
  Totals totals_;
  std::vector<LossObserver*> observers_;
};

}  // namespace stampede::store
