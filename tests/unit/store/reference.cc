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
  draft_ = {states_.rbegin()->second->map, 0};
  try {
    if (const auto* txn = std::get_if<kv::Txn>(&operation)) {
      check_duplicates(txn->success);
      check_duplicates(txn->failure);
      check_preconditions(*txn);
    }
    result = run(operation);
    if (draft_.history_bytes != 0) {
      states_[result.revision] = std::make_shared<State>(draft_);
      const StoreUsage used = usage();
      const bool no_keys = used.resident_bytes > settings_.resident_bytes;
      const bool no_space = used.quota_bytes > settings_.quota_bytes;
      if (no_keys || no_space) states_.erase(result.revision);
      refuse_if(no_keys, Error::kNoKeySpace);
      refuse_if(no_space, Error::kNoSpace);
    }
  } catch (Error error) {
    result = {error, states_.rbegin()->first};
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
    usage.resident_bytes += key.size() + 192;
  }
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
      const std::array<int64_t, 5> numbers{value.version, value.create, value.mod, 0, 0};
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
    if (const auto* put = std::get_if<kv::Put>(&operation); put && put->ignore_value) {
      refuse_if(select(draft_.map, put->key, {}).empty(), Error::kKeyNotFound);
    }
  }
}

kv::Result Reference::run(const kv::Operation& operation) {
  kv::Result result;
  if (const auto* read = std::get_if<kv::Range>(&operation)) {
    result = range(*read);
  } else if (const auto* put = std::get_if<kv::Put>(&operation)) {
    const Items before = select(draft_.map, put->key, {});
    refuse_if(put->ignore_value && before.empty(), Error::kKeyNotFound);
    if (put->previous) result.items = keep(before);
    const std::string key(put->key.text());
    note_change(key, 0);
    Value& value = draft_.map[key];
    if (!put->ignore_value) value.bytes = put->value.text();
    if (value.version++ == 0) value.create = revision();
    value.mod = revision();
  } else if (const auto* erase = std::get_if<kv::DeleteRange>(&operation)) {
    const Items before = select(draft_.map, erase->key, erase->end);
    if (erase->previous) result.items = keep(before);
    for (const auto& [key, value] : before) {
      note_change(key, 192 + key.size());
      result.count += static_cast<int64_t>(draft_.map.erase(key));
    }
  } else if (const auto* txn = std::get_if<kv::Txn>(&operation)) {
    result.succeeded = holds(*txn);
    for (const kv::Operation& step : result.succeeded ? txn->success : txn->failure) {
      result.results.push_back(run(step));
    }
  } else {
    const kv::Revision target = std::get<kv::Compact>(operation).revision;
    refuse_if(target <= compacted_, Error::kCompacted);
    refuse_if(target > revision(), Error::kFutureRevision);
    compacted_ = target;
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

void Reference::note_change(const std::string& key, uint64_t extra_bytes) {
  const auto old = draft_.map.find(key);
  draft_.history_bytes +=
      256 + extra_bytes + (old == draft_.map.end() ? 0 : old->second.bytes.size());
}

ByteView Reference::keep(const Items& items) {
  kv::SparseWriter writer(kept_.emplace_back());
  for (const auto& [key, value] : items) {
    writer.put(
        kv::KeyValue{ByteView(key), value.create, value.mod, value.version, ByteView(value.bytes)});
  }
  return kept_.back();
}

}  // namespace stampede::test
