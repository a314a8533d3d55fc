// The one sequence of operations that the replicas have applied for good, and a wrapper around the
// real store that holds each replica to it.
#pragma once

#include <deque>

#include "enclave/store/store.h"
#include "sim/scheduler.h"

namespace stampede::sim {

class Ledger {
 public:
  explicit Ledger(Scheduler& scheduler) : scheduler_(scheduler) {}

  // `who` has committed `operation` after `index` others.
  void commit(const std::string& who, uint64_t index, Bytes operation);
  const std::vector<Bytes>& operations() const { return operations_; }

 private:
  Scheduler& scheduler_;
  std::vector<Bytes> operations_;
};

// Counts the operations applied to a store. The count travels as the first chunk of a snapshot.
class AuditedStore final : public StateMachine {
 public:
  // It is listed in `live` for as long as it exists.
  AuditedStore(std::unique_ptr<Store> store, Ledger& ledger, std::string owner,
               std::vector<AuditedStore*>& live);
  ~AuditedStore() override;

  void query(ByteView operation, Bytes& result) override { store_->query(operation, result); }
  void apply(ByteView operation, Bytes& result) override;
  Version version() const override { return Version{committed_ + open_.size()}; }
  void undo_to(Version version) override;
  void commit_to(Version version) override;
  std::unique_ptr<SnapshotReader> snapshot() override;
  bool restore(ByteView chunk) override;
  bool finish_restore() override { return count_restored_ && store_->finish_restore(); }
  bool maintain() override { return store_->maintain(); }
  const char* fault() const override { return store_->fault(); }

  // Whether it has applied and committed the whole ledger, and nothing else.
  bool settled() const { return open_.empty() && committed_ == ledger_.operations().size(); }
  Digest hash() { return store_->hash(); }

 private:
  struct Applied {
    Bytes operation;
    Version before;
    Version after;
  };

  std::unique_ptr<Store> store_;
  Ledger& ledger_;
  std::string owner_;
  std::vector<AuditedStore*>& live_;
  uint64_t committed_ = 0;
  std::deque<Applied> open_;
  bool count_restored_ = false;
};

}  // namespace stampede::sim
