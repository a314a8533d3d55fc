// The key-value store's operations and results. Their meaning is etcd's; docs/store.md lists the
// differences. Every ByteView borrows: from the caller when encoding, from the input when decoding.
#pragma once

#include <algorithm>

#include "enclave/wire/kv_codec.h"

namespace stampede::kv {

using Revision = int64_t;  // An empty store is at 1.

using LeaseId = int64_t;  // 0 means none.

constexpr size_t kMaxKeyBytes = 64 << 10;
constexpr size_t kMaxTxnOps = 128;
constexpr int64_t kMinLeaseSeconds = 2;
constexpr int64_t kMaxLeaseSeconds = 9'000'000'000;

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
  // In place of items, sets the result's `hash` of all the keys in the range, and its `compacted`.
  bool hash_only = false;
  STAMPEDE_FIELDS(key, end, limit, revision, skip_count, keys_only, count_only, order, target,
                  min_mod, max_mod, min_create, max_create, pin, matched, hash_only)
};

struct Put {
  ByteView key;
  ByteView value;
  bool previous = false;  // Return what it replaces.
  bool ignore_value = false;
  LeaseId lease = 0;
  bool ignore_lease = false;
  STAMPEDE_FIELDS(key, value, previous, ignore_value, lease, ignore_lease)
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

// The operations from here on cannot be in a Txn.

struct Compact {
  Revision revision = 0;
  STAMPEDE_FIELDS(revision)
};

// Gives `lease` and `ttl`.
struct LeaseGrant {
  int64_t ttl = 0;  // In seconds. It is raised to kMinLeaseSeconds.
  LeaseId id = 0;   // With 0 the store picks one.
  STAMPEDE_FIELDS(ttl, id)
};

// Deletes the lease's keys in one revision, and gives their `count`.
struct LeaseRevoke {
  LeaseId id = 0;
  STAMPEDE_FIELDS(id)
};

// Starts the lease's time again. Gives `lease` and `ttl`.
struct LeaseRenew {
  LeaseId id = 0;
  STAMPEDE_FIELDS(id)
};

// Gives `lease`, `ttl`, `remaining_ttl` and the `count` of keys.
struct LeaseTimeToLive {
  LeaseId id = 0;
  bool keys = false;  // As `items`. If there is a `resume_key`, ask again `from` it.
  ByteView from;
  STAMPEDE_FIELDS(id, keys, from)
};

// Gives `items` that have only a `lease`. If there are `more`, ask again `from` the result's
// `lease`.
struct LeaseList {
  LeaseId from = 0;
  STAMPEDE_FIELDS(from)
};

// One page of the changes to a range, in order, from a position on. A position is a revision and an
// index among that revision's changes to all keys. Gives Events as `items`, `compacted`, the next
// position, and `more` if that is not past the store's revision. A page may end within a revision.
struct Events {
  ByteView key;
  ByteView end;
  Revision revision = 0;  // 0 means the next one. Below the compaction revision it is kCompacted.
  uint64_t index = 0;
  bool previous = false;
  bool no_puts = false;
  bool no_deletes = false;
  // Leave out the keys that a limited client may not read, where it would otherwise be refused.
  bool readable_only = false;
  STAMPEDE_FIELDS(key, end, revision, index, previous, no_puts, no_deletes, readable_only)
};

// Gives `compacted`, the `count` of keys, `used_bytes` and `quota_bytes`. To a client that may not
// read every key, `count` and `used_bytes` are not told.
struct Status {
  STAMPEDE_FIELDS()
};

struct Txn;
using Operation = std::variant<Range, Put, DeleteRange, Txn, Compact, LeaseGrant, LeaseRevoke,
                               LeaseRenew, LeaseTimeToLive, LeaseList, Events, Status>;

struct Txn {
  std::vector<Compare> compares;
  std::vector<Operation> success;
  std::vector<Operation> failure;
  STAMPEDE_FIELDS(compares, success, failure)
};

// An operation that gets an error has changed nothing. kResultCompacted and kRegistersFull are the
// exceptions.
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
  kLeaseProvided,
  kLeaseNotFound,
  kLeaseExists,
  kTtlTooLarge,
  kLeaseFull,
  kPermissionDenied,
  kLeaseReserved,
  kRegistersOnly,
  kRegistersFull,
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
    case Error::kLeaseProvided:
      return "lease is provided";
    case Error::kLeaseNotFound:
      return "requested lease not found";
    case Error::kLeaseExists:
      return "lease already exists";
    case Error::kTtlTooLarge:
      return "too large lease TTL";
    case Error::kLeaseFull:
      return "the lease has as many keys as one atomic step can delete";
    case Error::kPermissionDenied:
      return "permission denied: this client's grant does not cover the operation";
    case Error::kLeaseReserved:
      return "permission denied: a limited client's lease takes only that client's keys";
    case Error::kRegistersOnly:
      return "the abd protocol can only get, put and delete one key: it has no transactions, "
             "ranges, previous values, history, watches or leases";
    case Error::kRegistersFull:
      return "a replica has no room for this value, or for more keys, among which abd counts the "
             "deleted ones; another replica may have taken the write";
  }
  return "unknown error";
}

inline bool is_denial(Error error) {
  return error == Error::kPermissionDenied || error == Error::kLeaseReserved;
}

struct KeyValue {
  ByteView key;
  Revision create_revision = 0;
  Revision mod_revision = 0;
  int64_t version = 0;
  ByteView value;
  LeaseId lease = 0;
  STAMPEDE_FIELDS(key, create_revision, mod_revision, version, value, lease)

  bool empty() const { return key.empty(); }
};

struct Event {
  KeyValue current;    // Of a delete, only `key` and `mod_revision`: its `version` is 0.
  KeyValue previous;   // Empty unless it was asked for and the key existed.
  uint64_t index = 0;  // With current.mod_revision, the event's position.
  STAMPEDE_FIELDS(current, previous, index)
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
  // Each operation says which of these it gives.
  Revision compacted = 0;  // -1 before the first compaction. Also set with kCompacted.
  Revision next_revision = 0;
  uint64_t next_index = 0;
  LeaseId lease = 0;
  int64_t ttl = 0;            // As granted.
  int64_t remaining_ttl = 0;  // In whole seconds, by the leader's clock.
  uint64_t hash = 0;          // The pages' hashes add up.
  uint64_t used_bytes = 0;
  uint64_t quota_bytes = 0;
  STAMPEDE_FIELDS(error, revision, items, count, more, succeeded, results, resume_key, pin, matched,
                  next_key, compacted, next_revision, next_index, lease, ttl, remaining_ttl, hash,
                  used_bytes, quota_bytes)
};

// Calls visit(const Item&) for each of a result's `items`. False if they are malformed.
template <class Item = KeyValue, class Visit>
bool for_each_item(ByteView items, const Visit& visit) {
  for (SparseReader reader(items); !reader.finished();) {
    Item item;
    reader.get(item);
    if (!reader.ok()) return false;
    visit(item);
  }
  return true;
}

// Whether it may be sent as a read.
inline bool is_read_only(const Operation& operation) {
  const Txn* txn = std::get_if<Txn>(&operation);
  if (txn == nullptr) {
    return std::holds_alternative<Range>(operation) || std::holds_alternative<Events>(operation) ||
           std::holds_alternative<Status>(operation) ||
           std::holds_alternative<LeaseList>(operation) ||
           std::holds_alternative<LeaseTimeToLive>(operation);
  }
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
