// A leader runs random operations with undo, lazy commits and slow snapshot readers. Its whole
// answers must be the reference's. A follower, which applies only what is committed and is often
// rebuilt from a snapshot, must give the very same bytes, page boundaries included.
#include <gtest/gtest.h>

#include <cstdlib>
#include <list>

#include "tests/unit/store/generator.h"
#include "tests/unit/store/reference.h"

namespace stampede::test {
namespace {

StoreSettings random_settings(Dice& dice) {
  StoreSettings settings;
  settings.history_bytes = dice.one_in(3) ? dice.below(1500) : dice.below(40'000);
  if (dice.one_in(4)) settings.quota_bytes = 1 + dice.below(10'000);
  if (dice.one_in(4)) settings.resident_bytes = 200 + dice.below(3000);
  if (dice.one_in(2)) settings.page_bytes = 1 + dice.below(100);
  if (dice.one_in(2)) settings.page_keys = 1 + dice.below(6);
  if (dice.one_in(4)) settings.atomic_keys = 1 + dice.below(10);
  return settings;
}

using Reached = std::map<std::string, int>;

class Trial {
 public:
  Trial(uint64_t seed, Reached& reached) : dice_(seed), reached_(reached) {}

  void step() {
    const uint32_t action = dice_.below(100);
    if (action < 60) return apply_one();
    if (action < 63) return undo();
    if (action < 73) return commit();
    if (action < 78) return static_cast<void>(leader_->maintain());
    if (action < 81 && transfers_.size() < 3) {
      transfers_.push_back({leader_->snapshot(), new_store(), leader_->hash(), log_.size()});
    } else if (!transfers_.empty()) {
      advance(std::next(transfers_.begin(), dice_.below(transfers_.size())));
    }
  }

 private:
  struct Applied {
    Bytes operation;
    Bytes result;
    uint64_t work;
    StateMachine::Version version_before;
    Reference reference_before;
  };
  struct Transfer {
    std::unique_ptr<SnapshotReader> reader;
    std::unique_ptr<Store> target;
    Digest hash;
    size_t log_size;
  };

  std::unique_ptr<Store> new_store() { return make_store(settings_, host_, host_); }

  void apply_one() {
    const kv::Operation operation = generator_.next(leader_->usage());
    const Bytes encoded = kv::encode_operation(operation);
    Applied& applied =
        log_.emplace_back(Applied{encoded, {}, leader_->work(), leader_->version(), reference_});
    if (kv::is_read_only(operation) && dice_.one_in(2)) {
      leader_->query(encoded, applied.result);
    } else {
      leader_->apply(encoded, applied.result);
    }
    applied.work = leader_->work() - applied.work;
    kv::Pager pager(encoded, applied.result);
    if (follow(*leader_, pager) > 0) ++reached_["pages"];
    const kv::Error error = pager.result().error;
    ++reached_[kv::describe(error)];
    // The reference has no limit on work, and loses nothing between pages.
    if (error != kv::Error::kTooMuchWork) {
      const Bytes expected = reference_.apply(operation);
      const Bytes whole = with_later_events(operation, pager.result());
      if (error == kv::Error::kResultCompacted) {
        ASSERT_GT(leader_->usage().compacted, applied.reference_before.usage().compacted);
      } else {
        ASSERT_EQ(whole, expected);
      }
    }
    ASSERT_EQ(encode(leader_->usage()), encode(reference_.usage()));
  }

  Bytes with_later_events(const kv::Operation& operation, kv::Result result) {
    Bytes items = result.items.copy();
    Bytes page;
    while (std::holds_alternative<kv::Events>(operation) && result.more) {
      kv::Events next = std::get<kv::Events>(operation);
      next.revision = result.next_revision;
      next.index = result.next_index;
      page = result_of(*leader_, kv::encode_operation(next));
      EXPECT_TRUE(kv::decode_result(page, result));
      append(items, result.items);
      ++reached_["event pages"];
    }
    result.items = items;
    Bytes whole;
    kv::append_result(whole, result);
    return whole;
  }

  void undo() {
    if (committed_ == log_.size()) return;
    const size_t size = committed_ + dice_.below(log_.size() - committed_);
    transfers_.remove_if([&](const Transfer& transfer) { return transfer.log_size > size; });
    leader_->undo_to(log_[size].version_before);
    reference_ = log_[size].reference_before;
    while (log_.size() > size) log_.pop_back();
    ASSERT_EQ(encode(leader_->usage()), encode(reference_.usage()));
    ++reached_["undo"];
  }

  void commit() {
    committed_ += dice_.below(log_.size() - committed_ + 1);
    const bool all = committed_ == log_.size();
    leader_->commit_to(all ? leader_->version() : log_[committed_].version_before);
    for (; followed_ < committed_; ++followed_) {
      const uint64_t work = follower_->work();
      ASSERT_EQ(result_of(*follower_, log_[followed_].operation), log_[followed_].result);
      ASSERT_EQ(follower_->work() - work, log_[followed_].work);
      follower_->commit_to(follower_->version());
    }
    if (all) ASSERT_EQ(follower_->hash(), leader_->hash());
  }

  void advance(std::list<Transfer>::iterator transfer) {
    Bytes chunk;
    if (transfer->reader->next(1 + dice_.below(dice_.one_in(4) ? 4000 : 40), chunk)) {
      ASSERT_FALSE(chunk.empty());
      ASSERT_TRUE(transfer->target->restore(chunk));
      return;
    }
    ASSERT_TRUE(transfer->target->finish_restore());
    ASSERT_EQ(transfer->target->hash(), transfer->hash);
    if (transfer->log_size <= committed_) {
      follower_ = std::move(transfer->target);
      followed_ = transfer->log_size;
      ++reached_["restore"];
    }
    transfers_.erase(transfer);
  }

  Dice dice_;
  Reached& reached_;
  Generator generator_{dice_};
  const StoreSettings settings_ = random_settings(dice_);
  TestHost host_;
  Reference reference_{settings_};
  std::unique_ptr<Store> leader_ = new_store();
  std::unique_ptr<Store> follower_ = new_store();
  std::deque<Applied> log_;
  size_t committed_ = 0;
  size_t followed_ = 0;
  std::list<Transfer> transfers_;
};

TEST(StoreModel, AgreesWithTheReferenceAcrossUndoAndSnapshots) {
  const char* setting = std::getenv("STAMPEDE_STORE_SEEDS");
  const int seeds = setting != nullptr ? std::stoi(setting) : 40;
  Reached reached;
  for (int seed = 0; seed < seeds; ++seed) {
    Trial trial(seed, reached);
    for (int step = 0; step < 1000; ++step) {
      ASSERT_NO_FATAL_FAILURE(trial.step()) << "seed " << seed << ", step " << step;
    }
  }
  for (const char* path : {"pages", "event pages", "undo", "restore"})
    EXPECT_GT(reached[path], seeds) << path;
  using kv::Error;
  for (const Error error :
       {Error::kKeyNotFound, Error::kDuplicateKey, Error::kCompacted, Error::kFutureRevision,
        Error::kNoSpace, Error::kNoKeySpace, Error::kTooMuchWork, Error::kResultCompacted,
        Error::kLeaseNotFound, Error::kLeaseExists, Error::kLeaseFull}) {
    EXPECT_GT(reached[kv::describe(error)], 0) << kv::describe(error);
  }
}

}  // namespace
}  // namespace stampede::test
