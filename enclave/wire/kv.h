// The key-value store's operations and results. Their meaning is etcd's; docs/store.md lists the
// differences. Every ByteView borrows: from the caller when encoding, from the input when decoding.
#pragma once

#include <algorithm>

#include "enclave/wire/kv_codec.h"

namespace stampede::kv {

using Revision = int64_t;  // An empty store is at 1.

constexpr size_t kMaxKeyBytes = 64 << 10;
constexpr size_t kMaxTxnOps = 128;

// Operations name their keys by `key` and `end`. An empty `end` means `key` alone, a single zero
// byte means every key from `key` on, and anything else means [key, end).
inline bool is_open_end(ByteView end) { return end.size() == 1 && end[0] == 0; }

// The `end` that takes in every key that starts with `prefix`.
inline Bytes prefix_end(ByteView prefix) {
  Bytes end = prefix.copy();
  while (!end.empty() && end.back() == UINT8_MAX) end.pop_back();
  if (end.empty()) return {0};
  ++end.back();
  return end;
}

enum class SortOrder : uint8_t { kNone, kAscend, kDescend };
enum class SortTarget : uint8_t { kKey, kVersion, kCreate, kMod, kValue };

struct Range {
  ByteView key;
  ByteView end;
  int64_t limit = 0;
  Revision revision = 0;
  bool skip_count = false;  // Stop at the limit, and leave `count` at the keys seen so far.
  bool keys_only = false;
  bool count_only = false;
  SortOrder order = SortOrder::kNone;
  SortTarget target = SortTarget::kKey;
  Revision min_mod = 0;
  Revision max_mod = 0;
  Revision min_create = 0;
  Revision max_create = 0;
  // Only in the request for a later page: see kv_pages.h.
  uint64_t pin = 0;
  uint64_t matched = 0;
  STAMPEDE_FIELDS(key, end, limit, revision, skip_count, keys_only, count_only, order, target,
                  min_mod, max_mod, min_create, max_create, pin, matched)
};

struct Put {
  ByteView key;
  ByteView value;
  bool previous = false;  // Return what it replaces.
  bool ignore_value = false;
  STAMPEDE_FIELDS(key, value, previous, ignore_value)
};

struct DeleteRange {
  ByteView key;
  ByteView end;
  bool previous = false;  // Return what it deletes.
  // Of a range too large for one step, delete the start and set `resume_key`. Not in a Txn.
  bool partial = false;
  STAMPEDE_FIELDS(key, end, previous, partial)
};

enum class Relation : uint8_t { kEqual, kGreater, kLess, kNotEqual };
enum class CompareTarget : uint8_t { kVersion, kCreate, kMod, kValue, kLease };

struct Compare {
  ByteView key;
  CompareTarget target = CompareTarget::kVersion;
  Relation relation = Relation::kEqual;
  int64_t number = 0;  // For every target but kValue.
  ByteView value;
  ByteView end;
  STAMPEDE_FIELDS(key, target, relation, number, value, end)
};

// Not in a Txn.
struct Compact {
  Revision revision = 0;
  STAMPEDE_FIELDS(revision)
};

struct Txn;
using Operation = std::variant<Range, Put, DeleteRange, Txn, Compact>;

struct Txn {
  std::vector<Compare> compares;
  std::vector<Operation> success;
  std::vector<Operation> failure;
  STAMPEDE_FIELDS(compares, success, failure)
};

// An operation that gets an error has changed nothing. kResultCompacted is the one exception.
enum class Error : uint8_t {
  kNone,
  kMalformed,
  kNotReadOnly,
  kEmptyKey,
  kKeyTooLarge,
  kKeyNotFound,
  kValueProvided,
  kInvalidSort,
  kTooManyOps,
  kDuplicateKey,
  kCompacted,
  kFutureRevision,
  kNoSpace,
  kNoKeySpace,
  kTooMuchWork,
  kResultCompacted,
};

inline const char* describe(Error error) {
  switch (error) {
    case Error::kNone:
      return "no error";
    case Error::kMalformed:
      return "the operation is malformed";
    case Error::kNotReadOnly:
      return "an operation that writes was sent as a read";
    case Error::kEmptyKey:
      return "key is not provided";
    case Error::kKeyTooLarge:
      return "the key is longer than 64 KiB";
    case Error::kKeyNotFound:
      return "key not found";
    case Error::kValueProvided:
      return "value is provided";
    case Error::kInvalidSort:
      return "invalid sort option";
    case Error::kTooManyOps:
      return "too many operations in txn request";
    case Error::kDuplicateKey:
      return "duplicate key given in txn request";
    case Error::kCompacted:
      return "required revision has been compacted";
    case Error::kFutureRevision:
      return "required revision is a future revision";
    case Error::kNoSpace:
      return "the store's quota is used up: delete keys to make room";
    case Error::kNoKeySpace:
      return "the enclave has no room for more keys: delete some first";
    case Error::kTooMuchWork:
      return "too many keys to compare or delete in one atomic step";
    case Error::kResultCompacted:
      return "the write took effect, but the rest of its result has been compacted";
  }
  return "unknown error";
}

struct KeyValue {
  ByteView key;
  Revision create_revision = 0;
  Revision mod_revision = 0;
  int64_t version = 0;
  ByteView value;
  STAMPEDE_FIELDS(key, create_revision, mod_revision, version, value)
};

// The answer to any operation.
struct Result {
  Error error = Error::kNone;
  Revision revision = 0;  // The store's, after the operation.
  // KeyValues, one after another: what a Range found, or what `previous` asked for.
  ByteView items;
  int64_t count = 0;            // Keys in a Range before its limit and filters, or keys deleted.
  bool more = false;            // A Range's limit left some out.
  bool succeeded = false;       // A Txn's comparisons held.
  std::vector<Result> results;  // One for each operation of the branch that a Txn took.
  ByteView resume_key;          // Where a partial DeleteRange stopped. Empty if it finished.
  // If `pin` is not 0, this is one page of a larger answer: see kv_pages.h.
  uint64_t pin = 0;
  uint64_t matched = 0;
  ByteView next_key;
  STAMPEDE_FIELDS(error, revision, items, count, more, succeeded, results, resume_key, pin, matched,
                  next_key)
};

// Calls visit(const KeyValue&) for each of a result's `items`. False if they are malformed.
template <class Visit>
bool for_each_item(ByteView items, const Visit& visit) {
  for (SparseReader reader(items); !reader.finished();) {
    KeyValue item;
    reader.get(item);
    if (!reader.ok()) return false;
    visit(item);
  }
  return true;
}

// Whether it may be sent as a read.
inline bool is_read_only(const Operation& operation) {
  const Txn* txn = std::get_if<Txn>(&operation);
  if (txn == nullptr) return std::holds_alternative<Range>(operation);
  return std::all_of(txn->success.begin(), txn->success.end(), is_read_only) &&
         std::all_of(txn->failure.begin(), txn->failure.end(), is_read_only);
}

inline void append_operation(Bytes& out, const Operation& operation) {
  SparseWriter(out).put(operation);
}

inline Bytes encode_operation(const Operation& operation) {
  Bytes out;
  append_operation(out, operation);
  return out;
}

inline Error decode_operation(ByteView in, Operation& operation) {
  SparseReader reader(in);
  reader.get(operation);
  if (reader.finished()) return Error::kNone;
  return reader.too_heavy() ? Error::kTooManyOps : Error::kMalformed;
}

inline void append_result(Bytes& out, const Result& result) { SparseWriter(out).put(result); }

inline bool decode_result(ByteView in, Result& result) {
  result = {};
  SparseReader reader(in);
  reader.get(result);
  return reader.finished();
}

}  // namespace stampede::kv
