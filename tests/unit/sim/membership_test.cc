// Scenarios in which the members change, with isolated leaders, rollbacks and clones.
#include "tests/unit/sim/stage.h"

namespace stampede::sim {
namespace {

// Lets the control plane act until it has nothing left to do.
void steer(Stage& stage) {
  stage.control_plane_up = true;
  stage.await_control_plane();
  stage.control_plane_up = false;
}

void tell(Stage& stage, const Host& host) {
  host->direct(stage.control_plane.directive_for(host->status().self));
}

TEST(Scenario, IsolatedLeaderIsToldToRemoveTheOthers) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  stage.scene({leader->place(), stage.reader.place()});
  stage.control_plane.aim_for({leader->id()}, 0, 0);
  tell(stage, leader);
  EXPECT_FALSE(stage.succeeds(stage.reader.put(kKey)));

  stage.scene({fast->place(), slow->place(), stage.writer.place()});
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));
  stage.finish();
  EXPECT_EQ(stage.members().size(), 1U);
}

TEST(Scenario, LeaderRemovesFollowersThatPromiseAndNeverInstall) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  const auto withheld = stage.fabric.drop(stage.carrying<StartView>());
  fast->set_clock_rate(0);
  slow->set_clock_rate(0);
  stage.control_plane.aim_for({leader->id()}, 0, 0);
  tell(stage, leader);
  stage.scheduler.run_for(500 * kMillisecond);

  // The others have seen no new roster, and carry on under the old one.
  stage.scene({fast->place(), slow->place(), stage.writer.place()});
  stage.fabric.lift(withheld);
  fast->set_clock_rate(1);
  slow->set_clock_rate(1);
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey), 4 * kSecond));
  stage.scene({leader->place(), stage.reader.place()});
  EXPECT_FALSE(stage.succeeds(stage.reader.get(kKey), 2 * kSecond));
  stage.finish();
}

TEST(Scenario, HostRollsBackToWhenItWasTheOnlyReplica) {
  Plan plan;
  plan.max_crashed = plan.max_rolled_back = 0;
  Stage stage(plan);
  auto [founder] = stage.cast<1>();
  const SimulatedDisk old_disk = founder->disk;
  Host& second = stage.add_host();
  Host& third = stage.add_host();
  stage.control_plane.aim_for({founder->id(), second->id(), third->id()}, 1, 1);
  steer(stage);
  stage.await_convergence();
  stage.await_progress();

  // The witness may know of the last write before the change, and of none since.
  stage.scene({second->place(), third->place(), stage.writer.place()});
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));
  founder.restart_on(old_disk);
  stage.scene({founder->place(), stage.add_client().place()});
  EXPECT_FALSE(stage.succeeds(stage.clients.back().get(kKey), 2 * kSecond));
  stage.finish();
}

TEST(Scenario, NewcomerThatHasNotCaughtUpGetsNoVote) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  Host& newcomer = stage.add_host();
  stage.fabric.isolate(newcomer->place());
  stage.control_plane.aim_for({leader->id(), fast->id(), newcomer->id()}, 1, 1);
  stage.control_plane_up = true;
  stage.scheduler.run_for(kSecond);
  EXPECT_EQ(stage.total(Counter::joint_views_led), 0U);

  // The old roster can still lose one of its own.
  fast.kill();
  EXPECT_TRUE(stage.succeeds(stage.writer.put(kKey)));
  stage.finish();
  EXPECT_FALSE(slow.is_member());
}

TEST(Scenario, RemovedReplicaAndItsCloneRunOnUntold) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  ReplicaProcess& original = leader.newest();
  stage.hide_successors();
  leader.clone();
  stage.await_convergence();
  leader.withholds = true;
  stage.control_plane.aim_for({fast->id(), slow->id(), stage.add_host()->id()}, 1, 1);
  steer(stage);
  ASSERT_FALSE(leader.is_member());
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));

  const uint64_t refused =
      stage.total(Counter::rejected_unknown_key) + stage.total(Counter::rejected_foreign);
  const ViewNumber view = fast->view();
  stage.scheduler.run_for(kSecond);
  EXPECT_GT(stage.total(Counter::rejected_unknown_key) + stage.total(Counter::rejected_foreign),
            refused);
  EXPECT_EQ(fast->view(), view);

  stage.scene({original.place(), leader->place(), stage.reader.place()});
  EXPECT_FALSE(stage.succeeds(stage.reader.get(kKey), 2 * kSecond));
  stage.finish();
}

TEST(Scenario, IdleClientFollowsTheReplacementOfEveryReplica) {
  Stage stage;
  for (int round = 0; round < 3; ++round) {
    std::vector<ReplicaId> ids = stage.control_plane.roster().ids;
    ids.front() = stage.add_host()->id();
    stage.control_plane.aim_for(ids, 1, 1);
    steer(stage);
    stage.scheduler.run_for(11 * kSecond);
  }
  EXPECT_TRUE(stage.succeeds(stage.reader.get(kKey)));
  stage.finish();
}

TEST(Scenario, LeaderHandsOverAtTheOperatorsWish) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  stage.control_plane.wish_for_leader(slow->id());
  steer(stage);
  stage.await("the handover", [&, &wished = slow] { return stage.leader() == &wished.newest(); });
  EXPECT_TRUE(stage.succeeds(stage.writer.put(kKey), 20 * kMillisecond));
  stage.finish();
}

TEST(Scenario, RequestIsHeldBackUntilItsKeyIsRetired) {
  Stage stage;
  const auto held =
      stage.fabric.hold([&](const Hop& hop) { return hop.from.place() == stage.writer.place(); });
  stage.writer.put(kKey);
  stage.scheduler.run_for(kMillisecond);
  stage.writer.stop();
  stage.control_plane.rotate_keys();
  steer(stage);
  stage.await_sequenced_path();

  const uint64_t applied = stage.total(Counter::operations_applied);
  const uint64_t refused = stage.total(Counter::rejected_unknown_key);
  stage.fabric.lift(held);
  stage.scheduler.run_for(100 * kMillisecond);
  EXPECT_GT(stage.total(Counter::rejected_unknown_key), refused);
  EXPECT_EQ(stage.total(Counter::operations_applied), applied);
  stage.finish();
}

TEST(Scenario, RevokedClientTurnsToADeposedLeaderThatWasNeverTold) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  leader.withholds = true;
  stage.control_plane.revoke(stage.reader.config().client);
  stage.control_plane_up = true;
  stage.await("the rotation", [&] { return stage.control_plane.idle(); });
  stage.scheduler.run_for(200 * kMillisecond);
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));

  EXPECT_FALSE(stage.succeeds(stage.reader.get(kKey), 2 * kSecond));
  EXPECT_GT(stage.total(Counter::rejected_unknown_client), 0U);
  EXPECT_LT(leader->status().log_end, fast->status().committed.slot);
  stage.reader.stop();
  stage.finish();
}

}  // namespace
}  // namespace stampede::sim
