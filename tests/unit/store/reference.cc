#include "tests/unit/store/reference.h"

namespace stampede::test {
namespace {

using kv::Error;
using Branch = std::vector<kv::Operation>;

void refuse_if(bool condition, Error error) {
  if (condition) throw error;
}

// One put or delete, and the way to it: for each level, the operation's index and the side taken.
struct Write {
  const kv::Operation* operation;
  std::vector<std::pair<size_t, int>> path;
};

void list_writes(const Branch& branch, Write at, std::vector<Write>& writes) {
  at.path.emplace_back();
  for (size_t i = 0; i < branch.size(); ++i) {
    at.operation = &branch[i];
    at.path.back() = {i, 0};
    writes.push_back(at);
    if (const auto* txn = std::get_if<kv::Txn>(&branch[i])) {
      list_writes(txn->success, at, writes);
      at.path.back().second = 1;
      list_writes(txn->failure, at, writes);
    }
  }
}

bool conflicts(const Write& first, const Write& second) {
  const auto* put = std::get_if<kv::Put>(first.operation);
  if (put == nullptr || &first == &second) return false;
  const auto [a, b] =
      std::mismatch(first.path.begin(), first.path.end(), second.path.begin(), second.path.end());
  if (b == second.path.end() || a->first == b->first) return false;
  if (const auto* other = std::get_if<kv::Put>(second.operation)) return other->key == put->key;
  const auto* erase = std::get_if<kv::DeleteRange>(second.operation);
  const bool both_nested = a + 1 != first.path.end() && b + 1 != second.path.end();
  if (erase == nullptr || (both_nested && a->first < b->first)) return false;
  if (erase->end.empty()) return erase->key == put->key;
  return erase->key.text() <= put->key.text() && put->key.text() < erase->end.text();
}

void check_duplicates(const Branch& branch) {
  std::vector<Write> writes;
  list_writes(branch, {}, writes);
  for (const Write& a : writes) {
    for (const Write& b : writes) refuse_if(conflicts(a, b), Error::kDuplicateKey);
  }
}

}  // namespace

Bytes Reference::apply(const kv::Operation& operation) {
  kv::Result result;
  const kv::Revision revision_before = revision();
  const auto leases_before = leases_;
  draft_ = {states_.rbegin()->second->map, 0};
  try {
    if (const auto* txn = std::get_if<kv::Txn>(&operation)) {
      check_duplicates(txn->success);
      check_duplicates(txn->failure);
      check_preconditions(*txn);
    }
    result = run(operation);
    if (draft_.history_bytes != 0) states_[result.revision] = std::make_shared<State>(draft_);
    refuse_if(usage().resident_bytes > settings_.resident_bytes, Error::kNoKeySpace);
    refuse_if(usage().quota_bytes > settings_.quota_bytes, Error::kNoSpace);
  } catch (Error error) {
    states_.erase(revision_before + 1);
    leases_ = leases_before;
    result = {error, revision_before};
    if (error == Error::kCompacted) result.compacted = compacted_;
  }
  while (usage().history_bytes > settings_.history_bytes &&
         std::max<kv::Revision>(compacted_, 2) < result.revision) {
    states_.erase(compacted_++);
  }
  Bytes encoded;
  kv::append_result(encoded, result);
  kept_.clear();
  draft_ = {};
  return encoded;
}

StoreUsage Reference::usage() const {
  StoreUsage usage{states_.rbegin()->first, compacted_};
  for (const auto& [key, value] : states_.rbegin()->second->map) {
    ++usage.keys;
    usage.quota_bytes += key.size() + value.bytes.size();
    usage.resident_bytes += key.size() + 192 + (value.lease != 0 ? 64 : 0);
  }
  usage.leases = leases_.size();
  usage.resident_bytes += 256 * leases_.size();
  for (auto state = states_.lower_bound(compacted_); state != states_.end(); ++state) {
    usage.history_bytes += state->second->history_bytes;
  }
  return usage;
}

Reference::Items Reference::select(const Map& map, ByteView key, ByteView end) {
  Items items;
  for (const auto& item : map) {
    const bool below_end = kv::is_open_end(end) || item.first < end.text();
    if (end.empty() ? item.first == key.text() : item.first >= key.text() && below_end) {
      items.emplace_back(item);
    }
  }
  return items;
}

bool Reference::holds(const kv::Txn& txn) const {
  for (const kv::Compare& compare : txn.compares) {
    Items items = select(states_.rbegin()->second->map, compare.key, compare.end);
    const bool by_value = compare.target == kv::CompareTarget::kValue;
    if (items.empty() && by_value) return false;
    if (items.empty()) items.emplace_back();
    for (const auto& [key, value] : items) {
      const std::array<int64_t, 5> numbers{value.version, value.create, value.mod, 0, value.lease};
      const int64_t order = by_value ? value.bytes.compare(compare.value.text())
                                     : numbers.at(raw(compare.target)) - compare.number;
      const std::array<bool, 4> outcomes{order == 0, order > 0, order < 0, order != 0};
      if (!outcomes.at(raw(compare.relation))) return false;
    }
  }
  return true;
}

void Reference::check_preconditions(const kv::Txn& txn) const {
  for (const kv::Operation& operation : holds(txn) ? txn.success : txn.failure) {
    if (const auto* nested = std::get_if<kv::Txn>(&operation)) check_preconditions(*nested);
    if (const auto* range = std::get_if<kv::Range>(&operation); range && range->revision != 0) {
      refuse_if(range->revision > revision(), Error::kFutureRevision);
      refuse_if(range->revision < compacted_, Error::kCompacted);
    }
    if (const auto* put = std::get_if<kv::Put>(&operation)) check_put(*put);
  }
}

void Reference::check_put(const kv::Put& put) const {
  refuse_if(put.lease != 0 && leases_.count(put.lease) == 0, Error::kLeaseNotFound);
  refuse_if((put.ignore_value || put.ignore_lease) && select(draft_.map, put.key, {}).empty(),
            Error::kKeyNotFound);
}

kv::Result Reference::run(const kv::Operation& operation) {
  kv::Result result;
  if (const auto* read = std::get_if<kv::Range>(&operation)) {
    result = range(*read);
  } else if (const auto* put = std::get_if<kv::Put>(&operation)) {
    const Items before = select(draft_.map, put->key, {});
    check_put(*put);
    if (put->previous) result.items = keep(before);
    Value value = before.empty() ? Value{} : before[0].second;
    if (!put->ignore_value) value.bytes = put->value.text();
    if (!put->ignore_lease) value.lease = put->lease;
    if (value.version++ == 0) value.create = states_.rbegin()->first + 1;
    write(std::string(put->key.text()), value);
    refuse_if(put->lease != 0 && keys_of(put->lease).size() > settings_.atomic_keys,
              Error::kLeaseFull);
  } else if (const auto* erase = std::get_if<kv::DeleteRange>(&operation)) {
    const Items before = select(draft_.map, erase->key, erase->end);
    if (erase->previous) result.items = keep(before);
    for (const auto& item : before) write(item.first, {});
    result.count = static_cast<int64_t>(before.size());
  } else if (const auto* txn = std::get_if<kv::Txn>(&operation)) {
    result.succeeded = holds(*txn);
    for (const kv::Operation& step : result.succeeded ? txn->success : txn->failure) {
      result.results.push_back(run(step));
    }
  } else if (const auto* compact = std::get_if<kv::Compact>(&operation)) {
    refuse_if(compact->revision <= compacted_, Error::kCompacted);
    refuse_if(compact->revision > revision(), Error::kFutureRevision);
    compacted_ = compact->revision;
  } else if (const auto* watch = std::get_if<kv::Events>(&operation)) {
    result = events(*watch);
  } else {
    result = run_on_leases(operation);
  }
  result.revision = revision();
  return result;
}

kv::Result Reference::range(const kv::Range& range) {
  refuse_if(range.revision > revision(), Error::kFutureRevision);
  refuse_if(range.revision > 0 && range.revision < compacted_, Error::kCompacted);
  Items items = select(range.revision > 0 ? states_.at(range.revision)->map : draft_.map, range.key,
                       range.end);
  kv::Result result;
  result.count = static_cast<int64_t>(items.size());
  if (range.count_only) return result;

  const auto limit = static_cast<size_t>(range.limit);
  const bool filtered = range.min_mod || range.max_mod || range.min_create || range.max_create;
  if (range.limit > 0 && range.order == kv::SortOrder::kNone && !filtered && items.size() > limit) {
    items.resize(limit + 1);
  }
  const auto sort_key = [&](const Items::value_type& item) {
    const auto& [key, value] = item;
    const std::array<std::pair<int64_t, std::string>, 5> keys{
        {{0, key}, {value.version, ""}, {value.create, ""}, {value.mod, ""}, {0, value.bytes}}};
    return keys.at(raw(range.target));
  };
  Items sorted;
  for (const auto& item : items) {
    const Value& value = item.second;
    if ((range.min_mod && value.mod < range.min_mod) ||
        (range.max_mod && value.mod > range.max_mod) ||
        (range.min_create && value.create < range.min_create) ||
        (range.max_create && value.create > range.max_create)) {
      continue;
    }
    const auto place = std::partition_point(sorted.begin(), sorted.end(), [&](const auto& other) {
      return range.order == kv::SortOrder::kDescend ? sort_key(other) >= sort_key(item)
                                                    : sort_key(other) <= sort_key(item);
    });
    sorted.insert(place, item);
  }
  result.more = range.limit > 0 && sorted.size() > limit;
  if (result.more) sorted.resize(limit);
  for (auto& item : sorted) {
    if (range.keys_only) item.second.bytes.clear();
  }
  result.items = keep(sorted);
  return result;
}

kv::Result Reference::events(const kv::Events& events) {
  const kv::Revision from = events.revision > 0 ? events.revision : revision() + 1;
  refuse_if(from < compacted_, Error::kCompacted);
  kv::SparseWriter writer(kept_.emplace_back());
  for (auto state = states_.lower_bound(from); state != states_.end(); ++state) {
    const std::vector<Event>& all = state->second->events;
    for (size_t i = state->first == from ? events.index : 0; i < all.size(); ++i) {
      const auto& [key, before, after] = all[i];
      const bool filtered = after.version == 0 ? events.no_deletes : events.no_puts;
      if (filtered || select({{key, after}}, events.key, events.end).empty()) continue;
      const bool previous = events.previous && before.version != 0;
      writer.put(
          kv::Event{item_of(key, after), previous ? item_of(key, before) : kv::KeyValue{}, i});
    }
  }
  kv::Result result;
  result.items = kept_.back();
  result.compacted = compacted_;
  result.next_revision = std::max(from, revision() + 1);
  return result;
}

kv::Result Reference::run_on_leases(const kv::Operation& operation) {
  kv::Result result;
  if (const auto* grant = std::get_if<kv::LeaseGrant>(&operation)) {
    result.lease = grant->id;
    result.ttl = std::max<int64_t>(grant->ttl, 2);
    refuse_if(!leases_.emplace(grant->id, result.ttl).second, Error::kLeaseExists);
  } else if (const auto* renew = std::get_if<kv::LeaseRenew>(&operation)) {
    refuse_if(leases_.count(renew->id) == 0, Error::kLeaseNotFound);
    result.lease = renew->id;
    result.ttl = leases_.at(renew->id);
  } else {
    const kv::LeaseId id = std::get<kv::LeaseRevoke>(operation).id;
    refuse_if(leases_.erase(id) == 0, Error::kLeaseNotFound);
    for (const auto& item : keys_of(id)) {
      write(item.first, {});
      ++result.count;
    }
  }
  return result;
}

Reference::Items Reference::keys_of(kv::LeaseId lease) const {
  Items items;
  std::copy_if(draft_.map.begin(), draft_.map.end(), std::back_inserter(items),
               [&](const auto& item) { return item.second.lease == lease; });
  return items;
}

void Reference::write(const std::string& key, Value value) {
  Value& stored = draft_.map[key];
  draft_.history_bytes += 256 + stored.bytes.size() + (value.version == 0 ? 192 + key.size() : 0);
  value.mod = revision();
  draft_.events.push_back({key, stored, value});
  stored = value;
  if (value.version == 0) draft_.map.erase(key);
}

kv::KeyValue Reference::item_of(const std::string& key, const Value& value) {
  return {ByteView(key), value.create,          value.mod,
          value.version, ByteView(value.bytes), value.lease};
}

ByteView Reference::keep(const Items& items) {
  kv::SparseWriter writer(kept_.emplace_back());
  for (const auto& [key, value] : items) writer.put(item_of(key, value));
  return kept_.back();
}

}  // namespace stampede::test
