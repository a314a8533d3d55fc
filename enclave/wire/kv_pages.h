// Answers that are too large for one result.
//
// The store cuts such an answer into pages, in key order. A page with a `pin` has a successor,
// which a read fetches from exactly the state that the first page saw, even one in the middle of a
// transaction. Use next_page() to stream an unsorted range, or a Pager to get any answer whole.
#pragma once

#include <deque>

#include "enclave/wire/kv.h"

namespace stampede::kv {

inline bool in_key_order(const Range& range) {
  return range.target == SortTarget::kKey && range.order != SortOrder::kDescend;
}

// How many matches, taken in key order, settle the answer. As in etcd, a sort target without an
// order or a filter sorts only the first limit + 1 keys.
inline uint64_t matches_needed(const Range& range) {
  if (range.count_only || range.hash_only) return 0;
  const bool filters = (range.min_mod | range.max_mod | range.min_create | range.max_create) != 0;
  const bool stops = in_key_order(range) || (range.order == SortOrder::kNone && !filters);
  return range.limit > 0 && stops ? static_cast<uint64_t>(range.limit) + 1 : UINT64_MAX;
}

inline bool sorts_before(SortTarget target, const KeyValue& a, const KeyValue& b) {
  switch (target) {
    case SortTarget::kVersion:
      return a.version < b.version;
    case SortTarget::kCreate:
      return a.create_revision < b.create_revision;
    case SortTarget::kMod:
      return a.mod_revision < b.mod_revision;
    case SortTarget::kValue:
      return a.value.text() < b.value.text();
    default:
      return a.key.text() < b.key.text();
  }
}

// Sorts `items` and cuts them to the limit; ties stay in key order. Unless they are the `whole`
// answer, it keeps what a later merge needs. True if there were more than the limit.
inline bool arrange(const Range& range, bool whole, Bytes& items) {
  if (range.limit <= 0 && (!whole || in_key_order(range))) return false;
  std::vector<KeyValue> list;
  for_each_item(items, [&](const KeyValue& item) { list.push_back(item); });
  if (!in_key_order(range)) {
    std::sort(list.begin(), list.end(), [&](const KeyValue& a, const KeyValue& b) {
      const bool less = sorts_before(range.target, a, b);
      if (!less && !sorts_before(range.target, b, a)) return a.key.text() < b.key.text();
      return less != (range.order == SortOrder::kDescend);
    });
  }
  const bool more = range.limit > 0 && list.size() > static_cast<size_t>(range.limit);
  if (more) list.resize(static_cast<size_t>(range.limit) + (whole ? 0 : 1));
  Bytes arranged;
  arranged.reserve(items.size());
  for (KeyValue& item : list) {
    if (whole && range.keys_only) item.value = {};
    SparseWriter(arranged).put(item);
  }
  items.swap(arranged);
  return more;
}

// The read that fetches the successor of `page`, which answered `range`. It borrows from both.
// The pages' counts add up, and together they may hold one item more than the limit.
inline Range next_page(Range range, const Result& page) {
  if (!page.next_key.empty()) range.key = page.next_key;
  range.pin = page.pin;
  range.matched = page.matched;
  return range;
}

// Whether any part of `result` has a successor.
inline bool is_paged(const Result& result) {
  return result.pin != 0 || std::any_of(result.results.begin(), result.results.end(), is_paged);
}

// Puts one operation's whole answer together:
//
//   Pager pager(operation, first_result);
//   while (!pager.done()) pager.add(read(pager.request()));
//   use(pager.result());
class Pager {
 public:
  Pager(ByteView operation, ByteView first_result) {
    if (!decode_result(keep(first_result.copy()), result_)) {
      fail(Error::kMalformed);
    } else if (is_paged(result_)) {
      Operation decoded;
      const bool ok = decode_operation(keep(operation.copy()), decoded) == Error::kNone;
      if (!ok || !find_open_parts(decoded, result_)) fail(Error::kMalformed);
      writes_ = !is_read_only(decoded);
    }
  }
  Pager(const Pager&) = delete;
  Pager& operator=(const Pager&) = delete;

  bool done() const { return open_.empty(); }

  // The read to send next.
  Bytes request() const { return encode_operation(open_.front().next); }

  // Takes the result of request().
  void add(ByteView encoded_page) {
    last_page_ = encoded_page.copy();
    Result page;
    if (!decode_result(last_page_, page)) return fail(Error::kMalformed);
    if (page.error == Error::kCompacted && writes_) return fail(Error::kResultCompacted);
    if (page.error != Error::kNone) return fail(page.error, page.compacted);

    Part& part = open_.front();
    append(part.items, page.items);
    if (part.counts) part.result->count += page.count;
    part.result->hash += page.hash;
    part.next = next_page(part.next, page);
    if (page.pin == 0) return close(part);
    if (part.items.size() / 2 > part.arranged_bytes) {
      arrange(part.next, false, part.items);
      part.arranged_bytes = part.items.size();
    }
  }

  // The bytes gathered so far, for a caller that bounds them.
  size_t size() const { return kept_bytes_ + (done() ? 0 : open_.front().items.size()); }

  // Once done. It borrows from the pager.
  const Result& result() const { return result_; }

 private:
  struct Part {
    Result* result;
    Range next;
    bool counts;
    Bytes items;
    size_t arranged_bytes = 0;
  };

  bool find_open_parts(const Operation& operation, Result& result) {
    if (const Txn* txn = std::get_if<Txn>(&operation)) {
      const std::vector<Operation>& branch = result.succeeded ? txn->success : txn->failure;
      if (branch.size() != result.results.size()) return false;
      for (size_t i = 0; i < branch.size(); ++i) {
        if (!find_open_parts(branch[i], result.results[i])) return false;
      }
    } else if (result.pin != 0) {
      open_.push_back({&result, next_page(range_read_by(operation, result), result),
                       std::holds_alternative<Range>(operation), result.items.copy()});
    }
    return true;
  }

  static Range range_read_by(const Operation& operation, const Result& result) {
    if (const auto* put = std::get_if<Put>(&operation)) return {put->key};
    if (const auto* erase = std::get_if<DeleteRange>(&operation)) {
      return {erase->key, result.resume_key.empty() ? erase->end : result.resume_key};
    }
    const auto* range = std::get_if<Range>(&operation);
    return range != nullptr ? *range : Range{};
  }

  void close(Part& part) {
    Result& result = *part.result;
    result.more = arrange(part.next, true, part.items);
    result.items = keep(std::move(part.items));
    result.pin = result.matched = 0;
    result.next_key = {};
    open_.pop_front();
  }

  void fail(Error error, Revision compacted = 0) {
    open_.clear();
    result_ = {error, result_.revision};
    result_.compacted = compacted;
  }

  ByteView keep(Bytes bytes) {
    kept_bytes_ += bytes.size();
    return kept_.emplace_back(std::move(bytes));
  }

  std::deque<Bytes> kept_;
  size_t kept_bytes_ = 0;
  Bytes last_page_;  // Holds the key at which the first open part goes on.
  Result result_;
  std::deque<Part> open_;
  bool writes_ = false;
};

}  // namespace stampede::kv
