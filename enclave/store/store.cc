#include "enclave/store/store.h"

#include "enclave/crypto/sha256.h"
#include "enclave/store/check.h"
#include "enclave/store/executor.h"
#include "enclave/store/permit.h"
#include "enclave/store/snapshot.h"
#include "enclave/wire/limits.h"

namespace stampede {
namespace store {
namespace {

// What one call may collect, in the history's bytes.
constexpr uint64_t kCollectWhenIdleBytes = 256 << 10;
constexpr uint64_t kCollectAtMostBytes = 16 << 20;

// Parsing and checking this much of an operation is about as much work as visiting a key.
constexpr size_t kParsedBytesPerVisit = 128;

uint64_t all_bytes(const Totals& totals) {
  return totals.quota_bytes + totals.resident_bytes + totals.history_bytes;
}

class KeyValueStore final : public Store {
 public:
  KeyValueStore(const StoreSettings& settings, HostMemory& host, Random& random)
      : settings_(settings), keyspace_(host, random) {}

  void query(ByteView operation, Bytes& result) override { run(nullptr, operation, false, result); }
  void apply(ByteView operation, Bytes& result) override { write(nullptr, operation, result); }

  void query_within(const Grant& grant, ByteView operation, Bytes& result) override {
    run(&grant, operation, false, result);
  }
  void apply_within(const Grant& grant, ByteView operation, Bytes& result) override {
    write(&grant, operation, result);
  }

  void expect(const std::vector<ByteView>& operations) override {
    lookups_.clear();
    for (const ByteView encoded : operations) {
      kv::Operation operation;
      if (kv::decode_operation(encoded, operation) != kv::Error::kNone) continue;
      if (const auto* put = std::get_if<kv::Put>(&operation)) lookups_.push_back({put->key, false});
      const auto* range = std::get_if<kv::Range>(&operation);
      if (range != nullptr && range->end.empty()) lookups_.push_back({range->key, true});
    }
    if (fault() == nullptr) keyspace_.prefetch(lookups_);
  }

  uint64_t work() const override { return work_; }

  Version version() const override { return Version{committed_ + undo_.size()}; }

  void undo_to(Version version) override {
    const size_t kept = uncommitted_through(version);
    if (kept == undo_.size()) return;
    keyspace_.roll_back(undo_[kept]);
    undo_.shrink_to(kept);
  }

  void commit_to(Version version) override {
    if (raw(version) <= committed_) return;
    for (size_t done = uncommitted_through(version); done > 0; --done) undo_.pop_front();
    committed_ = raw(version);
    keyspace_.leases().keep_undo_for(keyspace_.totals().next_lease_change -
                                     committed().next_lease_change);
  }

  std::unique_ptr<SnapshotReader> snapshot() override {
    return std::make_unique<KeyspaceReader>(keyspace_);
  }

  bool restore(ByteView chunk) override {
    STAMPEDE_CHECK(version() == Version{0});
    return restorer_.add(chunk);
  }
  bool finish_restore() override { return restorer_.is_complete(); }

  void set_time(Micros now) override { keyspace_.leases().set_time(now); }

  Micros due_timeouts(size_t skip, size_t limit, std::vector<Bytes>& due) override {
    return keyspace_.leases().due(skip, limit, due);
  }

  bool is_due(ByteView timeout) override {
    Expiry expiry;
    const Lease* lease = decode(timeout, expiry) ? keyspace_.leases().find(expiry) : nullptr;
    return lease != nullptr && keyspace_.leases().is_due(*lease);
  }

  void apply_timeout(ByteView timeout) override {
    Expiry expiry;
    if (!decode(timeout, expiry) || keyspace_.leases().find(expiry) == nullptr) return;
    Bytes result;
    apply(kv::encode_operation(kv::LeaseRevoke{expiry.id}), result);
  }

  bool maintain() override { return collect(kCollectWhenIdleBytes); }

  const char* fault() const override { return keyspace_.fault(); }

  StoreUsage usage() const override { return keyspace_.totals(); }

  // A snapshot that nothing interrupts has the same items in the same order on every replica.
  Digest hash() override {
    KeyspaceReader reader(keyspace_);
    Digest digest{};
    for (Bytes item; reader.next(1, item); item.clear()) {
      if (item.size() > 1) digest = sha256(digest, item);
    }
    return digest;
  }

 private:
  // `grant` is null for a client with full access.
  void write(const Grant* grant, ByteView operation, Bytes& result) {
    const Totals before = keyspace_.totals();
    run(grant, operation, true, result);
    const Totals& now = keyspace_.totals();
    if (now.revision == before.revision && now.compacted == before.compacted &&
        now.next_lease_change == before.next_lease_change) {
      return;
    }
    undo_.push_back(before);
    // Collecting faster than writes add keeps memory flat even if maintain() never gets a turn.
    const uint64_t added = all_bytes(now) - std::min(all_bytes(now), all_bytes(before));
    keyspace_.trim_history(settings_.history_bytes);
    collect(std::min(2 * added, kCollectAtMostBytes));
  }

  void run(const Grant* grant, ByteView encoded, bool may_write, Bytes& out) {
    if (fault() != nullptr) return;
    const Totals before = keyspace_.totals();
    kv::Result result;
    const kv::Error error = try_run(grant, encoded, may_write, before, result);
    if (error != kv::Error::kNone) {
      keyspace_.roll_back(before);
      result = {error, before.revision};
      if (error == kv::Error::kCompacted) result.compacted = before.compacted;
    }
    if (fault() == nullptr) kv::append_result(out, result);
  }

  kv::Error try_run(const Grant* grant, ByteView encoded, bool may_write, const Totals& before,
                    kv::Result& result) {
    if (encoded.size() > kMaxOperationBytes) return kv::Error::kMalformed;
    work_ += encoded.size() / kParsedBytesPerVisit;
    kv::Operation operation;
    kv::Error error = kv::decode_operation(encoded, operation);
    if (error == kv::Error::kNone) error = check(operation);
    if (error != kv::Error::kNone) return error;
    if (!may_write && !kv::is_read_only(operation)) return kv::Error::kNotReadOnly;
    if (grant != nullptr && !permits(*grant, operation)) return kv::Error::kPermissionDenied;
    error = executor_.run(grant, operation, !may_write, result);
    work_ += executor_.work();
    if (error != kv::Error::kNone) return error;

    // A store restored above its limits still takes whatever does not make it larger.
    const Totals& now = keyspace_.totals();
    if (now.resident_bytes > std::max(settings_.resident_bytes, before.resident_bytes)) {
      return kv::Error::kNoKeySpace;
    }
    const bool fits = now.quota_bytes <= std::max(settings_.quota_bytes, before.quota_bytes);
    return fits ? kv::Error::kNone : kv::Error::kNoSpace;
  }

  size_t uncommitted_through(Version version) const {
    STAMPEDE_CHECK(raw(version) >= committed_ && version <= this->version());
    return raw(version) - committed_;
  }

  const Totals& committed() const { return undo_.empty() ? keyspace_.totals() : undo_.front(); }

  // Only a compaction that is committed may free anything.
  bool collect(uint64_t budget) { return keyspace_.collect(committed().first_change, budget); }

  const StoreSettings settings_;
  Keyspace keyspace_;
  Executor executor_{settings_, keyspace_};
  Restorer restorer_{keyspace_};
  std::vector<Keyspace::Lookup> lookups_;
  uint64_t work_ = 0;
  uint64_t committed_ = 0;
  Fifo<Totals> undo_;  // The state before each version that is not committed.
};

}  // namespace
}  // namespace store

const char* store_settings_error(const StoreSettings& settings) {
  if (settings.quota_bytes == 0 || settings.quota_bytes > uint64_t{32} << 30) {
    return "the store's quota_bytes must be between 1 byte and 32 GiB";
  }
  if (settings.resident_bytes == 0 || settings.resident_bytes > uint64_t{32} << 30) {
    return "the store's resident_bytes must be between 1 byte and 32 GiB";
  }
  if (settings.history_bytes > 1 << 30) return "the store's history_bytes must be at most 1 GiB";
  if (settings.page_bytes == 0 || settings.page_bytes > 2 << 20) {
    return "the store's page_bytes must be between 1 byte and 2 MiB";
  }
  if (settings.page_keys == 0 || settings.page_keys > 1 << 20 || settings.atomic_keys == 0 ||
      settings.atomic_keys > 1 << 20) {
    return "the store's page_keys and atomic_keys must be between 1 and 1048576";
  }
  return nullptr;
}

std::unique_ptr<Store> make_store(const StoreSettings& settings, HostMemory& host_memory,
                                  Random& random) {
  STAMPEDE_CHECK(store_settings_error(settings) == nullptr);
  return std::make_unique<store::KeyValueStore>(settings, host_memory, random);
}

}  // namespace stampede
