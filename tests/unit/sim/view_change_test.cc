// Scenarios in which a leader is deposed.
#include "enclave/wire/kv.h"
#include "tests/unit/sim/stage.h"

namespace stampede::sim {
namespace {

TEST(Scenario, PausedLeaderWakesAndServesAStaleRead) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  leader->set_clock_rate(0);
  leader->pause();
  stage.scene({fast->place(), slow->place(), stage.writer.place()});
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));

  // By its own clock no time has passed, and the reader has heard of no other leader.
  stage.scene({leader->place(), stage.reader.place()});
  leader->resume();
  const Call& read = stage.reader.get(kKey);
  EXPECT_FALSE(stage.succeeds(read));
  EXPECT_EQ(leader->status().role, Role::kLeader);
  EXPECT_GT(leader->status().counters[Counter::operations_queried], 0);

  stage.finish();
  EXPECT_NE(value_of(read.result), "");
}

TEST(Scenario, LateRejectionMakesAFollowerDropCommittedEntries) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  // The leader appends a write of its own and rejects every candidate, but nothing it says arrives.
  const ViewNumber old_view = leader->view();
  leader->set_clock_rate(0);
  const Places old_leader = leader->place();
  const auto delay =
      stage.fabric.hold([=](const Hop& hop) { return hop.from.place() == old_leader; });
  stage.put_only_to(stage.reader, {&leader});
  stage.await_view_after(old_view, fast);
  ASSERT_GT(leader->status().counters[Counter::promises_refused], 0);
  for (int i = 0; i < 3; ++i) ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));

  const Slot committed = stage.leader()->status().committed.slot;
  stage.fabric.lift(delay);
  const auto dropped = [&, &a = fast, &b = slow] {
    return std::min(a->status().log_end, b->status().log_end) < committed;
  };
  EXPECT_FALSE(stage.scheduler.run_until(dropped, 200 * kMillisecond));
  stage.finish();
}

TEST(Scenario, NewLeaderAnswersBeforeItHasCommittedInItsOwnView) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  // The next leader inherits a write that only it and the old leader have.
  stage.fabric.cut(leader->place(), fast->place() | slow->place());
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));
  const ViewNumber old_view = leader->view();
  leader.kill();
  stage.fabric.drop(stage.carrying<StartView>());
  stage.await_view_after(old_view, fast);

  const Call& read = stage.reader.get(kKey);
  EXPECT_FALSE(stage.succeeds(read));
  EXPECT_FALSE(stage.leader()->status().serving);
  stage.finish();
  EXPECT_NE(value_of(read.result), "");
}

TEST(Scenario, FastCommitOutlivesALeaderThatNeverSyncedIt) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  stage.fabric.cut(leader->place(), fast->place() | slow->place());
  const Call& write = stage.writer.put(kKey);
  ASSERT_TRUE(stage.succeeds(write));
  ASSERT_TRUE(write.fast);

  leader.kill();
  const Call& read = stage.reader.get(kKey);
  ASSERT_TRUE(stage.succeeds(read));
  EXPECT_NE(value_of(read.result), "");
  stage.finish();
}

TEST(Scenario, LeaseOutlastsARacingLeaderAndExpiresUnderTheNext) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  const auto key_exists = [&] {
    const Call& read = stage.reader.get(kKey);
    EXPECT_TRUE(stage.succeeds(read));
    return !value_of(read.result).empty();
  };
  ASSERT_TRUE(stage.succeeds(stage.writer.submit(grant_lease(5))));
  ASSERT_TRUE(stage.succeeds(stage.writer.submit(put_leased(kKey, stage.history.new_serial(), 5))));
  leader->jump_clock(10 * kLeaseUs);
  stage.scheduler.run_for(kLeaseUs / 2);
  EXPECT_TRUE(key_exists());

  leader.kill();
  EXPECT_TRUE(key_exists());
  stage.scheduler.run_for(kLeaseUs / 2);
  EXPECT_FALSE(key_exists());
  stage.finish();
}

TEST(Scenario, LeasesThatOnlyTheLeaderFindsDueHideNoOther) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  constexpr int64_t kLongLeases = 200;
  for (int64_t id = 1; id <= kLongLeases; ++id) {
    Operation grant = grant_lease(id);
    grant.bytes = kv::encode_operation(kv::LeaseGrant{1000, id});
    ASSERT_TRUE(stage.succeeds(stage.writer.submit(grant)));
  }
  leader->jump_clock(2000 * kSecond);
  ASSERT_TRUE(stage.succeeds(stage.writer.submit(grant_lease(kLongLeases + 1))));
  stage.scheduler.run_for(kLeaseUs + 200 * kMillisecond);

  const Call& list = stage.reader.submit(list_leases());
  ASSERT_TRUE(stage.succeeds(list));
  EXPECT_EQ(leases_of(list.result).size(), kLongLeases);
  EXPECT_EQ(stage.leader(), &leader.newest());
  stage.finish();
}

TEST(Scenario, ClusterGoesIdleAndKeepsItsLeader) {
  Stage stage;
  const ViewNumber view = stage.leader()->view();
  for (const Micros rest : {300 * kMillisecond, 1100 * kMillisecond, 10 * kSecond}) {
    stage.scheduler.run_for(rest);
    EXPECT_TRUE(stage.succeeds(stage.writer.put(kKey), 5 * kMillisecond));
  }
  EXPECT_EQ(stage.leader()->view(), view);
  stage.finish();
}

}  // namespace
}  // namespace stampede::sim
