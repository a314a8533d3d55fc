// Runs one operation against the keyspace, within the limits on its work.
#pragma once

#include "enclave/grant.h"
#include "enclave/store/keyspace.h"

namespace stampede::store {

class Executor {
 public:
  Executor(const StoreSettings& settings, Keyspace& keyspace)
      : settings_(settings), keyspace_(keyspace) {}

  // `operation` has passed check(), and permits() if there is a `grant`. After an error the caller
  // rolls the keyspace back. `result` borrows from the keyspace and from the executor, until either
  // is used again.
  // Only with `reads_clock` may the result differ between replicas.
  kv::Error run(const Grant* grant, const kv::Operation& operation, bool reads_clock,
                kv::Result& result);

  // Of the last run, in keys visited.
  uint64_t work() const;

 private:
  kv::Error choose_branches(const kv::Txn& txn, kv::Result& result);
  bool holds(const kv::Compare& compare);

  kv::Error execute(const kv::Operation& operation, kv::Result& result);
  kv::Error execute(const kv::Range& range, kv::Result& result);
  kv::Error execute(const kv::Put& put, kv::Result& result);
  kv::Error execute(const kv::DeleteRange& erase, kv::Result& result);
  kv::Error execute(const kv::Txn& txn, kv::Result& result);
  kv::Error execute(const kv::Compact& compact, kv::Result& result);
  kv::Error execute(const kv::Status& status, kv::Result& result);
  // In executor_events.cc.
  kv::Error execute(const kv::Events& events, kv::Result& result);
  // In executor_leases.cc.
  kv::Error execute(const kv::LeaseGrant& grant, kv::Result& result);
  kv::Error execute(const kv::LeaseRevoke& revoke, kv::Result& result);
  kv::Error execute(const kv::LeaseRenew& renew, kv::Result& result);
  kv::Error execute(const kv::LeaseTimeToLive& query, kv::Result& result);
  kv::Error execute(const kv::LeaseList& list, kv::Result& result);
  // Null if there is none, or if a limited client asks for one that is not its own.
  const Lease* visible_lease(kv::LeaseId id) const;
  kv::Error check_attachment(kv::LeaseId id) const;

  bool may_read(ByteView key, ByteView end = {}) const {
    return grant_ == nullptr || grant_->readable.covers(key, end);
  }
  kv::Error check_put(const kv::Put& put) const;
  bool page_is_full() const { return page_bytes_left_ <= 0 || page_keys_left_ <= 0; }
  template <class Item>
  void add_item(const Item& item) {
    const size_t start = items_.size();
    kv::SparseWriter(items_).put(item);
    page_bytes_left_ -= static_cast<int64_t>(items_.size() - start);
  }
  void read_page(const kv::Range& range, ChangeNumber pin, kv::Result& result);
  const Record* newest(ByteView key) const;
  ByteView open_for_atomic_use(const Record& record);

  const StoreSettings& settings_;
  Keyspace& keyspace_;

  // For the operation that is running.
  const Grant* grant_ = nullptr;  // Null for a client with full access.
  bool reads_clock_ = false;
  uint64_t other_work_ = 0;  // What the budgets below do not show.
  kv::Revision write_revision_ = 0;
  int64_t page_bytes_left_ = 0;
  int64_t page_keys_left_ = 0;
  int64_t atomic_keys_left_ = 0;
  Bytes items_;                       // Of the last page that was read.
  std::vector<Bytes> earlier_items_;  // Of the pages before it.
};

}  // namespace stampede::store
