#include "sim/ledger.h"

namespace stampede::sim {
void Ledger::commit(const std::string& who, uint64_t index, Item item) {
  if (index == items_.size()) {
    items_.emplace_back(std::move(item)).committed_at = scheduler_.now();
  } else if (index > items_.size()) {
    scheduler_.unsafe(who + " builds on a snapshot of operations that nobody committed");
  } else if (!(items_[index] == item)) {
    scheduler_.unsafe("commits disagree: " + who + " applied another operation as number " +
                      std::to_string(index + 1));
  }
}

AuditedStore::AuditedStore(std::unique_ptr<Store> store, Ledger& ledger, std::string owner,
                           std::vector<AuditedStore*>& live)
    : store_(std::move(store)), ledger_(ledger), owner_(std::move(owner)), live_(live) {
  live_.push_back(this);
}

AuditedStore::~AuditedStore() { live_.erase(std::find(live_.begin(), live_.end(), this)); }

void AuditedStore::apply(ByteView operation, Bytes& result) {
  const Version before = store_->version();
  store_->apply(operation, result);
  open_.push_back({{operation.copy()}, before, store_->version()});
}

void AuditedStore::apply_timeout(ByteView timeout) {
  const Version before = store_->version();
  store_->apply_timeout(timeout);
  open_.push_back({{timeout.copy(), true}, before, store_->version()});
}

void AuditedStore::undo_to(Version version) {
  STAMPEDE_CHECK(raw(version) >= committed_ && version <= this->version());
  const size_t kept = raw(version) - committed_;
  if (kept == open_.size()) return;
  store_->undo_to(open_[kept].before);
  open_.resize(kept);
}

void AuditedStore::commit_to(Version version) {
  STAMPEDE_CHECK(version <= this->version());
  if (raw(version) <= committed_) return;
  store_->commit_to(open_[raw(version) - committed_ - 1].after);
  for (; committed_ < raw(version); open_.pop_front()) {
    ledger_.commit(owner_, committed_++, std::move(open_.front().item));
  }
}

std::unique_ptr<SnapshotReader> AuditedStore::snapshot() {
  return std::make_unique<CountedSnapshot>(raw(version()), store_->snapshot());
}

bool AuditedStore::restore(ByteView chunk) {
  if (count_restored_) return store_->restore(chunk);
  count_restored_ = true;
  return decode(chunk, committed_);
}

}  // namespace stampede::sim
