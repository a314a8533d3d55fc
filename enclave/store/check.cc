#include "enclave/store/check.h"

#include <set>

namespace stampede::store {
namespace {

using kv::Error;
using Branch = std::vector<kv::Operation>;

Error check_fields(const kv::Operation& operation, size_t max_ops, bool nested);

Error check_txn_fields(const kv::Txn& txn, size_t max_ops) {
  const size_t ops = std::max({txn.compares.size(), txn.success.size(), txn.failure.size()});
  if (ops > max_ops) return Error::kTooManyOps;
  for (const kv::Compare& compare : txn.compares) {
    if (compare.key.empty()) return Error::kEmptyKey;
    if (compare.target > kv::CompareTarget::kLease || compare.relation > kv::Relation::kNotEqual) {
      return Error::kMalformed;
    }
  }
  for (const Branch* branch : {&txn.success, &txn.failure}) {
    for (const kv::Operation& operation : *branch) {
      const Error error = check_fields(operation, max_ops - ops, true);
      if (error != Error::kNone) return error;
    }
  }
  return Error::kNone;
}

Error check_fields(const kv::Operation& operation, size_t max_ops, bool nested) {
  if (const auto* range = std::get_if<kv::Range>(&operation)) {
    if (range->key.empty()) return Error::kEmptyKey;
    if (range->order > kv::SortOrder::kDescend || range->target > kv::SortTarget::kValue) {
      return Error::kInvalidSort;
    }
  } else if (const auto* put = std::get_if<kv::Put>(&operation)) {
    if (put->key.empty()) return Error::kEmptyKey;
    if (put->key.size() > kv::kMaxKeyBytes) return Error::kKeyTooLarge;
    if (put->ignore_value && !put->value.empty()) return Error::kValueProvided;
    if (put->ignore_lease && put->lease != 0) return Error::kLeaseProvided;
  } else if (const auto* erase = std::get_if<kv::DeleteRange>(&operation)) {
    if (erase->key.empty()) return Error::kEmptyKey;
    if (erase->partial && nested) return Error::kMalformed;
  } else if (const auto* txn = std::get_if<kv::Txn>(&operation)) {
    return check_txn_fields(*txn, max_ops);
  } else if (nested) {
    return Error::kMalformed;
  } else if (const auto* events = std::get_if<kv::Events>(&operation)) {
    if (events->key.empty()) return Error::kEmptyKey;
  } else if (const auto* grant = std::get_if<kv::LeaseGrant>(&operation)) {
    if (grant->ttl > kv::kMaxLeaseSeconds) return Error::kTtlTooLarge;
  }
  return Error::kNone;
}

// What a branch may write, down either side of its nested transactions.
struct Writes {
  std::set<std::string_view> puts;
  std::vector<const kv::DeleteRange*> deletes;

  // As in etcd, a range with an open end overlaps nothing here.
  bool puts_into(const kv::DeleteRange& erase) const {
    const auto put = puts.lower_bound(erase.key.text());
    if (put == puts.end()) return false;
    return erase.end.empty() ? *put == erase.key.text() : *put < erase.end.text();
  }
};

// False if the branch could put one key twice, or put a key that it deletes. As in etcd, a nested
// transaction may delete what an earlier nested transaction puts, so those are taken last first.
bool gather_writes(const Branch& branch, Writes& writes) {
  for (const kv::Operation& operation : branch) {
    const auto* put = std::get_if<kv::Put>(&operation);
    if (put != nullptr && !writes.puts.insert(put->key.text()).second) return false;
  }
  for (auto operation = branch.rbegin(); operation != branch.rend(); ++operation) {
    const auto* txn = std::get_if<kv::Txn>(&*operation);
    if (txn == nullptr) continue;
    std::array<Writes, 2> sides;
    if (!gather_writes(txn->success, sides[0]) || !gather_writes(txn->failure, sides[1])) {
      return false;
    }
    for (const Writes& side : sides) {
      for (const kv::DeleteRange* erase : side.deletes) {
        if (writes.puts_into(*erase)) return false;
        writes.deletes.push_back(erase);
      }
    }
    sides[0].puts.insert(sides[1].puts.begin(), sides[1].puts.end());
    for (const std::string_view key : sides[0].puts) {
      if (!writes.puts.insert(key).second) return false;
    }
  }
  for (const kv::Operation& operation : branch) {
    const auto* erase = std::get_if<kv::DeleteRange>(&operation);
    if (erase == nullptr) continue;
    if (writes.puts_into(*erase)) return false;
    writes.deletes.push_back(erase);
  }
  return true;
}

bool has_duplicate_key(const Branch& branch) {
  if (branch.size() == 1 && !std::holds_alternative<kv::Txn>(branch[0])) return false;
  Writes writes;
  return !gather_writes(branch, writes);
}

}  // namespace

Error check(const kv::Operation& operation) {
  const Error error = check_fields(operation, kv::kMaxTxnOps, false);
  const auto* txn = std::get_if<kv::Txn>(&operation);
  if (error != Error::kNone || txn == nullptr) return error;
  const bool duplicate = has_duplicate_key(txn->success) || has_duplicate_key(txn->failure);
  return duplicate ? Error::kDuplicateKey : Error::kNone;
}

}  // namespace stampede::store
