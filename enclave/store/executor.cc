#include "enclave/store/executor.h"

#include "enclave/wire/kv_pages.h"

namespace stampede::store {
namespace {

using kv::Error;

// Opening this much of a value counts as visiting one key.
constexpr uint32_t kBytesPerVisit = 256;
// So does compacting this many changes.
constexpr uint32_t kChangesPerVisit = 8;

template <class T>
bool relates(kv::Relation relation, const T& a, const T& b) {
  switch (relation) {
    case kv::Relation::kEqual:
      return a == b;
    case kv::Relation::kGreater:
      return a > b;
    case kv::Relation::kLess:
      return a < b;
    default:
      return a != b;
  }
}

int64_t number_of(kv::CompareTarget target, const Record& record) {
  switch (target) {
    case kv::CompareTarget::kVersion:
      return record.version;
    case kv::CompareTarget::kCreate:
      return record.create_revision;
    case kv::CompareTarget::kMod:
      return record.mod_revision;
    default:
      return record.lease;
  }
}

bool passes_filters(const kv::Range& range, const Record& record) {
  const auto within = [](kv::Revision revision, kv::Revision min, kv::Revision max) {
    return revision >= min && (max == 0 || revision <= max);
  };
  return within(record.mod_revision, range.min_mod, range.max_mod) &&
         within(record.create_revision, range.min_create, range.max_create);
}

Error check_revision(const Totals& totals, kv::Revision revision) {
  if (revision > totals.revision) return Error::kFutureRevision;
  return revision < totals.compacted ? Error::kCompacted : Error::kNone;
}

}  // namespace

Error Executor::run(const Grant* grant, const kv::Operation& operation, bool reads_clock,
                    kv::Result& result) {
  grant_ = grant;
  reads_clock_ = reads_clock;
  other_work_ = 0;
  write_revision_ = keyspace_.totals().revision + 1;
  page_bytes_left_ = settings_.page_bytes;
  page_keys_left_ = settings_.page_keys;
  atomic_keys_left_ = settings_.atomic_keys;
  items_.clear();
  earlier_items_.clear();
  if (const auto* txn = std::get_if<kv::Txn>(&operation)) {
    const Error error = choose_branches(*txn, result);
    if (error != Error::kNone) return error;
  }
  return execute(operation, result);
}

uint64_t Executor::work() const {
  const int64_t visits = (settings_.page_keys - page_keys_left_) +
                         (settings_.atomic_keys - atomic_keys_left_) +
                         (settings_.page_bytes - page_bytes_left_) / kBytesPerVisit;
  return static_cast<uint64_t>(visits) + other_work_;
}

// As in etcd, all comparisons and preconditions, nested ones too, see the state before any write.
Error Executor::choose_branches(const kv::Txn& txn, kv::Result& result) {
  result.succeeded = std::all_of(txn.compares.begin(), txn.compares.end(),
                                 [this](const kv::Compare& compare) { return holds(compare); });
  if (atomic_keys_left_ < 0) return Error::kTooMuchWork;
  const std::vector<kv::Operation>& branch = result.succeeded ? txn.success : txn.failure;
  result.results.resize(branch.size());
  Error error = Error::kNone;
  for (size_t i = 0; i < branch.size() && error == Error::kNone; ++i) {
    if (const auto* nested = std::get_if<kv::Txn>(&branch[i])) {
      error = choose_branches(*nested, result.results[i]);
    } else if (const auto* range = std::get_if<kv::Range>(&branch[i])) {
      if (range->revision != 0) error = check_revision(keyspace_.totals(), range->revision);
    } else if (const auto* put = std::get_if<kv::Put>(&branch[i])) {
      error = check_put(*put);
    }
  }
  return error;
}

bool Executor::holds(const kv::Compare& compare) {
  ++other_work_;
  const bool by_value = compare.target == kv::CompareTarget::kValue;
  bool found = false;
  bool all = true;
  keyspace_.scan(compare.key, compare.end, [&](const Entry& entry) {
    if (--atomic_keys_left_ < 0) return all = false;
    if (!entry.newest.exists()) return true;
    found = true;
    all = by_value
              ? relates(compare.relation, open_for_atomic_use(entry.newest).text(),
                        compare.value.text())
              : relates(compare.relation, number_of(compare.target, entry.newest), compare.number);
    return all;
  });
  if (found || !all) return all;
  return !by_value && relates(compare.relation, int64_t{0}, compare.number);
}

Error Executor::execute(const kv::Operation& operation, kv::Result& result) {
  ++other_work_;
  const Error error =
      std::visit([&](const auto& chosen) { return this->execute(chosen, result); }, operation);
  result.revision = keyspace_.totals().revision;
  return error;
}

Error Executor::execute(const kv::Range& range, kv::Result& result) {
  const Totals& totals = keyspace_.totals();
  ChangeNumber pin = totals.next_change;
  if (range.pin != 0) {
    if (range.pin > totals.next_change) return Error::kFutureRevision;
    if (range.pin < totals.first_change) return Error::kCompacted;
    pin = range.pin;
  } else if (range.revision > 0) {
    const Error error = check_revision(totals, range.revision);
    if (error != Error::kNone) return error;
    pin = keyspace_.pin_of(range.revision);
  }
  read_page(range, pin, result);
  if (range.hash_only) result.compacted = totals.compacted;
  return Error::kNone;
}

Error Executor::check_put(const kv::Put& put) const {
  const Error error = put.lease != 0 ? check_attachment(put.lease) : Error::kNone;
  if (error != Error::kNone) return error;
  const bool needs_key = put.ignore_value || put.ignore_lease;
  return needs_key && newest(put.key) == nullptr ? Error::kKeyNotFound : Error::kNone;
}

Error Executor::execute(const kv::Put& put, kv::Result& result) {
  const Error error = check_put(put);
  if (error != Error::kNone) return error;
  if (put.previous) read_page({put.key}, keyspace_.totals().next_change, result);
  result.count = 0;
  const ByteView value = put.ignore_value ? open_for_atomic_use(*newest(put.key)) : put.value;
  if (atomic_keys_left_ < 0) return Error::kTooMuchWork;
  const kv::LeaseId lease = put.ignore_lease ? newest(put.key)->lease : put.lease;
  keyspace_.put(put.key, value, lease, write_revision_);
  const bool fits = put.lease == 0 || keyspace_.keys_of(lease).size() <= settings_.atomic_keys;
  return fits ? Error::kNone : Error::kLeaseFull;
}

Error Executor::execute(const kv::DeleteRange& erase, kv::Result& result) {
  const ChangeNumber before = keyspace_.totals().next_change;
  // Count first, so that a refusal has nothing to take back.
  keyspace_.scan(erase.key, erase.end, [&](const Entry& entry) {
    if (--atomic_keys_left_ < 0) result.resume_key = entry.key();
    return atomic_keys_left_ >= 0;
  });
  // The key to resume from is one that the store holds, so it is only for a reader.
  if (atomic_keys_left_ < 0 && !(erase.partial && may_read(erase.key, erase.end))) {
    return Error::kTooMuchWork;
  }

  const ByteView end = result.resume_key.empty() ? erase.end : result.resume_key;
  keyspace_.scan(erase.key, end, [&](Entry& entry) {
    if (entry.newest.exists()) keyspace_.erase(entry, write_revision_);
    return true;
  });
  const auto deleted = static_cast<int64_t>(keyspace_.totals().next_change - before);
  if (erase.previous && deleted != 0) read_page({erase.key, end}, before, result);
  result.count = deleted;
  other_work_ += static_cast<uint64_t>(deleted);
  return Error::kNone;
}

Error Executor::execute(const kv::Txn& txn, kv::Result& result) {
  const std::vector<kv::Operation>& branch = result.succeeded ? txn.success : txn.failure;
  Error error = Error::kNone;
  for (size_t i = 0; i < branch.size() && error == Error::kNone; ++i) {
    error = execute(branch[i], result.results[i]);
  }
  return error;
}

Error Executor::execute(const kv::Compact& compact, kv::Result& /*result*/) {
  if (compact.revision <= keyspace_.totals().compacted) return Error::kCompacted;
  if (compact.revision > keyspace_.totals().revision) return Error::kFutureRevision;
  const ChangeNumber first = keyspace_.totals().first_change;
  keyspace_.compact(compact.revision);
  other_work_ += (keyspace_.totals().first_change - first) / kChangesPerVisit;
  return Error::kNone;
}

Error Executor::execute(const kv::Status& /*status*/, kv::Result& result) {
  const Totals& totals = keyspace_.totals();
  result.compacted = totals.compacted;
  result.quota_bytes = settings_.quota_bytes;
  const ByteView zero(std::string_view("\0", 1));
  if (!may_read(zero, zero)) return Error::kNone;
  result.count = static_cast<int64_t>(totals.keys);
  result.used_bytes = totals.quota_bytes;
  return Error::kNone;
}

// All the reads of one operation share one page's budget. The first always gets past one key.
void Executor::read_page(const kv::Range& range, ChangeNumber pin, kv::Result& result) {
  if (!items_.empty()) earlier_items_.emplace_back().swap(items_);
  const uint64_t needed = kv::matches_needed(range);
  const bool with_values = !range.keys_only || range.target == kv::SortTarget::kValue;
  uint64_t matched = range.matched;
  bool started = false;
  keyspace_.scan(range.key, range.end, [&](const Entry& entry) {
    if (page_is_full()) {
      result.pin = pin;
      result.matched = matched;
      if (started) result.next_key = entry.key();
      return false;
    }
    started = true;
    const Record* record = keyspace_.record_at(entry, pin, --page_keys_left_);
    if (record == nullptr) return true;
    ++result.count;
    if (range.hash_only) {
      add_item(keyspace_.open(entry, *record));
      result.hash += siphash({}, items_);
      items_.clear();
    }
    if (matched >= needed || !passes_filters(range, *record)) return true;
    add_item(with_values ? keyspace_.open(entry, *record) : entry.item(*record));
    return ++matched < needed || !range.skip_count;
  });
  result.more = kv::arrange(range, range.pin == 0 && result.pin == 0, items_);
  result.items = items_;
}

const Record* Executor::newest(ByteView key) const {
  const Entry* entry = keyspace_.find(key);
  return entry != nullptr && entry->newest.exists() ? &entry->newest : nullptr;
}

ByteView Executor::open_for_atomic_use(const Record& record) {
  atomic_keys_left_ -= record.value.size / kBytesPerVisit;
  return keyspace_.vault().open(record.value);
}

}  // namespace stampede::store
