// What the model test leaves out of leases: clocks, picked ids and listings.
#include <gtest/gtest.h>

#include "tests/unit/store/fixture.h"

namespace stampede::test {
namespace {

using kv::Error;

constexpr Micros kSecond = 1'000'000;
constexpr kv::LeaseId kId = 7;

// At second 100, a lease of 10 seconds holds two keys.
class LeaseTest : public testing::Test {
 protected:
  LeaseTest() {
    store->set_time(100 * kSecond);
    run(*store, kv::LeaseGrant{10, kId});
    for (const char* key : {"b", "a"})
      run(*store, kv::Put{view(key), view("1"), false, false, kId});
  }

  std::vector<Bytes> due_at(Micros now) {
    store->set_time(now);
    std::vector<Bytes> due;
    next_due = store->due_timeouts(0, 64, due);
    return due;
  }

  TestHost host;
  const StoreSettings settings{1000, 10'000, 10'000, 1000, 1};  // One key to a page.
  std::unique_ptr<Store> store = make_store(settings, host, host);
  Micros next_due = 0;
};

TEST_F(LeaseTest, ExpiresOnTimeInOneRevisionAndOnlyOnce) {
  EXPECT_TRUE(due_at(110 * kSecond - 1).empty());
  EXPECT_EQ(next_due, 110 * kSecond);
  const Bytes timeout = due_at(110 * kSecond).at(0);
  EXPECT_TRUE(store->is_due(timeout));
  EXPECT_EQ(store->usage().keys, 2U);
  store->apply_timeout(timeout);
  EXPECT_EQ(encode(store->usage().keys, store->usage().revision), encode(uint64_t{0}, int64_t{4}));
  EXPECT_TRUE(due_at(111 * kSecond).empty());
  EXPECT_EQ(next_due, kNever);

  run(*store, kv::LeaseGrant{10, kId});
  store->apply_timeout(timeout);
  store->apply_timeout(view("junk"));
  EXPECT_EQ(store->usage().leases, 1U);
}

TEST_F(LeaseTest, ARenewalThatGetsInFirstVoidsTheTimeout) {
  const Bytes timeout = due_at(115 * kSecond).at(0);
  run(*store, kv::LeaseRenew{kId});
  EXPECT_FALSE(store->is_due(timeout));
  store->apply_timeout(timeout);
  EXPECT_EQ(store->usage().keys, 2U);
  EXPECT_TRUE(due_at(124 * kSecond).empty());
  EXPECT_EQ(due_at(125 * kSecond).size(), 1U);
}

TEST_F(LeaseTest, UndoNeverBringsADeadlineForward) {
  const StateMachine::Version version = store->version();
  const Digest hash = store->hash();
  store->set_time(105 * kSecond);
  result_of(*store, kv::encode_operation(kv::LeaseRenew{kId}));
  store->apply_timeout(due_at(115 * kSecond).at(0));
  store->undo_to(version);
  EXPECT_EQ(store->hash(), hash);
  due_at(115 * kSecond);
  EXPECT_EQ(next_due, 115 * kSecond);
}

TEST_F(LeaseTest, ARestoredLeaseHasItsWholeTimeOnTheNewClock) {
  const Bytes timeout = due_at(110 * kSecond).at(0);
  Bytes chunk;
  store->snapshot()->next(1000, chunk);
  store = make_store(settings, host, host);
  ASSERT_TRUE(store->restore(chunk) && store->finish_restore());
  EXPECT_TRUE(due_at(5000 * kSecond).empty());
  EXPECT_FALSE(store->is_due(timeout));
  EXPECT_EQ(due_at(5010 * kSecond), std::vector<Bytes>(1, timeout));
}

TEST_F(LeaseTest, OnlyAQueryShowsTheClock) {
  store->set_time(103 * kSecond + 1);
  const Bytes operation = kv::encode_operation(kv::LeaseTimeToLive{kId});
  Bytes queried;
  store->query(operation, queried);
  EXPECT_EQ(kv::Pager(operation, queried).result().remaining_ttl, 6);
  EXPECT_EQ(kv::Pager(operation, result_of(*store, operation)).result().remaining_ttl, 10);
}

TEST_F(LeaseTest, KeysAndLeasesAreListedInPages) {
  const auto first = run(*store, kv::LeaseTimeToLive{kId, true});
  const auto second = run(*store, kv::LeaseTimeToLive{kId, true, first->result().resume_key});
  EXPECT_EQ(listing(first->result()) + listing(second->result()), "a= b= ");
  EXPECT_TRUE(second->result().resume_key.empty());

  run(*store, kv::LeaseGrant{10, -1});
  std::vector<kv::LeaseId> ids;
  kv::LeaseList list;
  for (bool more = true; more;) {
    const auto page = run(*store, list);
    kv::for_each_item(page->result().items,
                      [&](const kv::KeyValue& item) { ids.push_back(item.lease); });
    more = page->result().more;
    list.from = page->result().lease;
  }
  EXPECT_EQ(ids, (std::vector<kv::LeaseId>{kId, -1}));
}

TEST_F(LeaseTest, APickedIdAvoidsThoseInUse) {
  const kv::LeaseId picked = run(*store, kv::LeaseGrant{10})->result().lease;
  EXPECT_EQ(error_of(*store, kv::LeaseGrant{10, picked + 2}), Error::kNone);
  EXPECT_EQ(run(*store, kv::LeaseGrant{10})->result().lease, picked + 3);
}

TEST_F(LeaseTest, BadRequestsGetEtcdsErrors) {
  EXPECT_EQ(error_of(*store, kv::LeaseGrant{kv::kMaxLeaseSeconds + 1}), Error::kTtlTooLarge);
  EXPECT_EQ(error_of(*store, kv::LeaseTimeToLive{8}), Error::kLeaseNotFound);
  EXPECT_EQ(error_of(*store, kv::Put{view("a"), {}, false, false, kId, true}),
            Error::kLeaseProvided);
  EXPECT_EQ(error_of(*store, kv::Txn{{}, {kv::LeaseRevoke{kId}}}), Error::kMalformed);
}

}  // namespace
}  // namespace stampede::test
