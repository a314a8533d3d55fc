#include "enclave/store/permit.h"

namespace stampede::store {
namespace {

// It has no catch-all, so a new operation does not compile until it has a rule here.
class Permits {
 public:
  explicit Permits(const Grant& grant) : grant_(grant) {}

  bool operator()(const kv::Range& range) const { return reads(range.key, range.end); }
  // Keeping the value or the lease fails on a missing key, which tells as much as a read.
  bool operator()(const kv::Put& put) const {
    const bool looks = put.previous || put.ignore_value || put.ignore_lease;
    return grant_.writable.covers(put.key) && (!looks || reads(put.key, {}));
  }
  bool operator()(const kv::DeleteRange& erase) const {
    return grant_.writable.covers(erase.key, erase.end) &&
           (!erase.previous || reads(erase.key, erase.end));
  }
  bool operator()(const kv::Txn& txn) const {
    const auto compares = [this](const kv::Compare& each) { return reads(each.key, each.end); };
    const auto runs = [this](const kv::Operation& each) { return std::visit(*this, each); };
    return std::all_of(txn.compares.begin(), txn.compares.end(), compares) &&
           std::all_of(txn.success.begin(), txn.success.end(), runs) &&
           std::all_of(txn.failure.begin(), txn.failure.end(), runs);
  }
  bool operator()(const kv::Events& events) const {
    return events.readable_only || reads(events.key, events.end);
  }
  bool operator()(const kv::Compact& /*compact*/) const { return false; }
  // Choosing ids would find out which ones others hold, and take those that they need.
  bool operator()(const kv::LeaseGrant& lease) const {
    return lease.id == 0 && !grant_.writable.empty();
  }
  bool operator()(const kv::LeaseRevoke& /*revoke*/) const { return true; }
  bool operator()(const kv::LeaseRenew& /*renew*/) const { return true; }
  bool operator()(const kv::LeaseTimeToLive& /*query*/) const { return true; }
  bool operator()(const kv::LeaseList& /*list*/) const { return true; }
  bool operator()(const kv::Status& /*status*/) const { return true; }

 private:
  bool reads(ByteView key, ByteView end) const { return grant_.readable.covers(key, end); }

  const Grant& grant_;
};

}  // namespace

bool permits(const Grant& grant, const kv::Operation& operation) {
  return std::visit(Permits(grant), operation);
}

}  // namespace stampede::store
