// The one sequence of operations that the replicas have applied for good, and a wrapper around the
// real store that holds each replica to it.
#pragma once

#include <deque>

#include "enclave/store/store.h"
#include "sim/scheduler.h"

namespace stampede::sim {

class Ledger {
 public:
  struct Item {
    Bytes operation;
    bool is_timeout = false;
    Micros committed_at = 0;

    bool operator==(const Item& other) const {
      return operation == other.operation && is_timeout == other.is_timeout;
    }
  };

  explicit Ledger(Scheduler& scheduler) : scheduler_(scheduler) {}

  // `who` has committed `item` after `index` others.
  void commit(const std::string& who, uint64_t index, Item item);
  const std::vector<Item>& items() const { return items_; }

 private:
  Scheduler& scheduler_;
  std::vector<Item> items_;
};

// A count, and then the chunks of another snapshot.
class CountedSnapshot final : public SnapshotReader {
 public:
  CountedSnapshot(uint64_t count, std::unique_ptr<SnapshotReader> rest)
      : count_(count), rest_(std::move(rest)) {}

  bool next(size_t size_hint, Bytes& chunk) override {
    if (!count_) return rest_->next(size_hint, chunk);
    Writer{chunk}(*count_);
    count_.reset();
    return true;
  }

 private:
  std::optional<uint64_t> count_;
  std::unique_ptr<SnapshotReader> rest_;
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
  uint64_t work() const override { return store_->work(); }
  void set_time(Micros now) override { store_->set_time(now); }
  Micros due_timeouts(size_t skip, size_t limit, std::vector<Bytes>& due) override {
    return store_->due_timeouts(skip, limit, due);
  }
  bool is_due(ByteView timeout) override { return store_->is_due(timeout); }
  void apply_timeout(ByteView timeout) override;
  void expect(const std::vector<ByteView>& operations) override { store_->expect(operations); }
  Version version() const override { return Version{committed_ + open_.size()}; }
  void undo_to(Version version) override;
  void commit_to(Version version) override;
  std::unique_ptr<SnapshotReader> snapshot() override;
  bool restore(ByteView chunk) override;
  bool finish_restore() override { return count_restored_ && store_->finish_restore(); }
  bool maintain() override { return store_->maintain(); }
  const char* fault() const override { return store_->fault(); }

  // Whether it has applied and committed the whole ledger, and nothing else.
  bool settled() const { return open_.empty() && committed_ == ledger_.items().size(); }
  Digest hash() { return store_->hash(); }

 private:
  struct Applied {
    Ledger::Item item;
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
