// The checks themselves: each must fail on a history that breaks its promise.
#include <gtest/gtest.h>

#include "enclave/shield/channel.h"
#include "sim/world.h"

namespace stampede::sim {
namespace {

std::string verdict(const Scheduler& scheduler) {
  try {
    scheduler.throw_if_failed();
  } catch (const Violation& violation) {
    return violation.what();
  }
  return "";
}

#define EXPECT_FAILS_WITH(scheduler, words) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, words, verdict(scheduler))

class HistoryCheck : public testing::Test {
 protected:
  uint64_t begin(const Operation& operation) { return history_.begin("client", operation); }
  // Runs the call on the store. A write reaches the ledger only if it is `kept`.
  Bytes run(uint64_t tag, bool kept = true) {
    const Operation& operation = history_.call(tag).operation;
    Bytes result;
    store_->apply(operation.bytes, result);
    if (kept && operation.access == Access::kWrite) {
      ledger_.commit("replica", ledger_.items().size(), {operation.bytes});
    }
    return result;
  }
  void answer(uint64_t tag, const Bytes& result) {
    history_.end("client", {tag, Outcome::kOk, false, result});
  }
  const Scheduler& checked() {
    history_.check(ledger_, true);
    return scheduler_;
  }

  Scheduler scheduler_{1, nullptr};
  HeapMemory memory_;
  std::unique_ptr<Store> store_ = make_store({}, memory_, scheduler_.rng);
  Ledger ledger_{scheduler_};
  History history_{scheduler_, {}};
};

TEST_F(HistoryCheck, LetsAReadMissAWriteThatOverlapsIt) {
  const uint64_t read = begin(get(1));
  const uint64_t write = begin(put(1, 1));
  const Bytes old = run(read);
  answer(write, run(write));
  answer(read, old);
  EXPECT_EQ(verdict(checked()), "");
}

TEST_F(HistoryCheck, CatchesAStaleRead) {
  const Bytes old = run(begin(get(1)));
  const uint64_t write = begin(put(1, 1));
  answer(write, run(write));
  answer(begin(get(1)), old);
  EXPECT_FAILS_WITH(checked(), "is not linearizable");
}

TEST_F(HistoryCheck, CatchesAReadOfTheFuture) {
  const Operation write = put(1, 1);
  Bytes unused;
  store_->apply(write.bytes, unused);
  const uint64_t read = begin(get(1));
  answer(read, run(read));
  begin(write);
  ledger_.commit("replica", 0, {write.bytes});
  EXPECT_FAILS_WITH(checked(), "is not linearizable");
}

TEST_F(HistoryCheck, CatchesAReadOfAWriteThatWasUndone) {
  run(begin(put(1, 1)), false);
  const uint64_t read = begin(get(1));
  answer(read, run(read));
  ledger_.commit("replica", 0, {put(1, 2).bytes});
  EXPECT_FAILS_WITH(checked(), "never held");
}

TEST_F(HistoryCheck, CatchesALostWrite) {
  const uint64_t write = begin(put(1, 1));
  answer(write, run(write, false));
  EXPECT_FAILS_WITH(checked(), "is lost");
}

TEST_F(HistoryCheck, CatchesAWriteAppliedTwice) {
  const uint64_t write = begin(put(1, 1));
  answer(write, run(write));
  run(write);
  EXPECT_FAILS_WITH(checked(), "applied twice");
}

TEST_F(HistoryCheck, CatchesAFalseNotApplied) {
  const uint64_t write = begin(put(1, 1));
  run(write);
  history_.end("client", {write, Outcome::kUnavailable});
  EXPECT_FAILS_WITH(checked(), "told otherwise");
}

TEST_F(HistoryCheck, CatchesALeaseThatExpiresEarly) {
  run(begin(grant_lease(5)));
  std::vector<Bytes> due;
  store_->set_time(0);
  store_->set_time(kLeaseUs);
  store_->due_timeouts(0, 1, due);
  scheduler_.run_for(kLeaseUs - 1);
  ledger_.commit("replica", 1, {due.at(0), true});
  EXPECT_FAILS_WITH(checked(), "expired early");
}

LogPoint point(uint64_t slot, uint8_t digest) { return {{}, Slot{slot}, {digest}}; }

TEST(CommitCheck, LetsOnlyAReadsSlotBeTakenAgainAndOnlyAfterARestart) {
  for (const bool restarted : {false, true}) {
    for (const bool first_writes : {false, true}) {
      Scheduler scheduler(1, nullptr);
      CommitCheck check(scheduler);
      CommitCheck::Cursor first;
      CommitCheck::Cursor second;
      check.committed("first", first, point(1, 1), first_writes);
      if (restarted) check.enclave_restarted();
      check.committed("second", second, point(1, 2), true);
      EXPECT_EQ(verdict(scheduler).empty(), restarted && !first_writes);
    }
  }
}

TEST(CommitCheck, CatchesALogThatHasAReadInAWritesPlace) {
  Scheduler scheduler(1, nullptr);
  CommitCheck check(scheduler);
  CommitCheck::Cursor first;
  CommitCheck::Cursor second;
  check.enclave_restarted();
  check.committed("first", first, point(1, 1), true);
  check.committed("second", second, point(1, 2), false);
  check.committed("second", second, point(2, 3), true);
  EXPECT_FAILS_WITH(scheduler, "commits disagree");
}

TEST(Wiretap, CatchesARepeatedNonce) {
  World world(1, {}, nullptr);
  Client& client = world.add_client();
  const ClientConfig& config = client.config();
  for (const uint8_t message : {1, 1, 2}) {
    EXPECT_EQ(verdict(world.scheduler), "");
    Link link{client, config.group, config.packet_bytes};
    Outbox outbox(link, {}, request_key(knock_key(config.key), config.session),
                  PacketKind::kOrdered, raw(config.client), config.session, group_peer());
    outbox.add_fields(message);
    outbox.flush();
  }
  EXPECT_FAILS_WITH(world.scheduler, "repeats nonce");
}

TEST(Wiretap, CatchesPlainText) {
  World world(1, {}, nullptr);
  Header header;
  header.group = world.plan.cluster.group;
  world.add_client().send(group_peer(), encode(header, put(1, 1).bytes));
  EXPECT_FAILS_WITH(world.scheduler, "plain text");
}

TEST(Budget, CountsAHostUntilItsNewestEnclaveInstallsAView) {
  World world(1, {}, nullptr);
  world.await("the first view", [&] { return world.hosts[2]->has_installed(); });
  world.hosts[2].clone().pause();
  world.scheduler.run_for(kSecond);
  EXPECT_FALSE(world.may_lose_state(world.hosts[1]));
  EXPECT_TRUE(world.may_lose_state(world.hosts[2]));

  world.hosts[2].restart();
  EXPECT_EQ(world.hosts_that_lost_state(), 1);
  world.await("an install", [&] { return world.hosts[2]->has_installed(); });
  EXPECT_EQ(world.hosts_that_lost_state(), 0);
  world.hosts[2].restart();
  EXPECT_EQ(world.hosts_that_lost_state(), 0);
}

}  // namespace
}  // namespace stampede::sim
