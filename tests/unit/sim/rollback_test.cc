// Scenarios with hosts that roll back, clone, or lose their disks.
#include "tests/unit/sim/stage.h"

namespace stampede::sim {
namespace {

TEST(Scenario, PromiseMadeBeforeARollbackCountsAfterIt) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  const ViewNumber old_view = leader->view();
  const std::map<const Host*, SimulatedDisk> old_disks{{&fast, fast->disk}, {&slow, slow->disk}};

  // One follower promises the other, and its host makes it forget.
  stage.scene({fast->place(), slow->place()});
  Host* promiser = nullptr;
  const auto delay = stage.fabric.hold([&](const Hop& hop) {
    if (!stage.wiretap.carries<Promise>(hop.packet)) return false;
    promiser = &stage.host_of(dynamic_cast<const ReplicaProcess&>(hop.from));
    return true;
  });
  stage.await("a promise", [&] { return promiser != nullptr; });
  Host& forgetful = *promiser;
  Host& candidate = promiser == &fast ? slow : fast;
  candidate->set_clock_rate(0);
  forgetful.restart_on(old_disks.at(&forgetful));

  // Nothing may commit below the forgotten promise...
  stage.scene({leader->place(), forgetful->place(), stage.writer.place()});
  EXPECT_FALSE(stage.succeeds(stage.writer.put(kKey)));

  // ...since the candidate starts a view on it.
  stage.fabric.lift(delay);
  stage.scheduler.run_for(10 * kMillisecond);
  candidate->set_clock_rate(1);
  stage.await_view_after(old_view, candidate);
  stage.finish();
}

TEST(Scenario, RolledBackFollowerJoinsADeposedLeader) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  const SimulatedDisk old_disk = fast->disk;
  stage.scene({fast->place(), slow->place(), stage.writer.place()});
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));

  fast.restart_on(old_disk);
  stage.scene({leader->place(), fast->place(), stage.reader.place()});
  EXPECT_FALSE(stage.succeeds(stage.reader.get(kKey), 2 * kSecond));
  stage.finish();
}

TEST(Scenario, SupersededCloneLeadsAView) {
  Stage stage;
  auto [leader, cloned, bystander] = stage.cast<3>();
  stage.hide_successors();
  ReplicaProcess& original = cloned.newest();
  const Places hidden = original.place();
  cloned.clone();

  // Only its promise tells the bystander of the clone: it never hears from it, nor of the new view.
  stage.scene({leader->place(), cloned->place(), bystander->place()});
  stage.fabric.cut(cloned->place(), bystander->place());
  stage.fabric.drop([&, &deaf = bystander.newest()](const Hop& hop) {
    return &hop.to == &deaf && hop.from.place() != hidden &&
           stage.wiretap.carries<StartView, Standing, PollReply>(hop.packet);
  });
  stage.await_view_after(original.view(), cloned);
  stage.scene({leader->place(), cloned->place(), stage.writer.place()});
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));

  stage.scene({hidden, bystander->place(), stage.reader.place()});
  EXPECT_FALSE(stage.succeeds(stage.reader.get(kKey), 2 * kSecond));
  stage.finish();
}

TEST(Scenario, ClonesLeftAsleepAtDifferentTimesWakeAndFormAQuorum) {
  Stage stage;
  stage.hide_successors();
  std::vector<SimulatedDisk> old_disks;
  for (const Host& host : stage.hosts) old_disks.push_back(host->disk);

  // One host at a time, so never more than M have lost state.
  std::vector<ReplicaProcess*> sleepers;
  Places dormitory = 0;
  for (Host& host : stage.hosts) {
    ReplicaProcess& original = host.newest();
    original.stop();
    sleepers.push_back(&host.clone_on(old_disks[sleepers.size()]));
    sleepers.back()->pause();
    dormitory |= sleepers.back()->place();
    host.clone_on(original.disk);
    stage.await("the host to recover", [&] { return !host.has_lost_state(); });
  }
  stage.scene({~dormitory & ~stage.reader.place()});
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));

  stage.scene({dormitory, stage.reader.place()});
  for (ReplicaProcess* sleeper : sleepers) sleeper->resume();
  EXPECT_FALSE(stage.succeeds(stage.reader.get(kKey), 2 * kSecond));
  stage.finish();
}

TEST(Scenario, PowerFailsEverywhereJustAfterAnAcknowledgement) {
  Stage stage;
  for (int round = 0; round < 20; ++round) {
    stage.writer.put(kKey + 1);
    const Call& write = stage.writer.put(kKey);
    ASSERT_TRUE(stage.succeeds(write, 5 * kSecond));
    for (Host& host : stage.hosts) host.lose_power();
    for (Host& host : stage.hosts) host.restart();
    const Call& read = stage.reader.get(kKey);
    ASSERT_TRUE(stage.succeeds(read, 5 * kSecond));
    EXPECT_GE(read.revision, write.revision);
  }
  stage.finish();
}

TEST(Scenario, FullDisksAcknowledgeNothingUntilThereIsRoom) {
  Stage stage;
  for (Host& host : stage.hosts) host->disk.behavior.capacity_bytes = 0;
  const Call& write = stage.writer.put(kKey, 8000);
  EXPECT_FALSE(stage.succeeds(write));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "disk is full", stage.leader()->status().problem);
  stage.finish();
  EXPECT_TRUE(write.ok());
}

TEST(Scenario, ClusterInMemoryLosesMoreThanFReplicas) {
  Plan plan;
  plan.cluster.durability = Durability::kMemory;
  Stage stage(plan);
  auto [leader, fast, slow] = stage.cast<3>();
  leader.restart();
  fast.restart();
  EXPECT_FALSE(stage.succeeds(stage.reader.get(kKey), 10 * kSecond));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "have not restarted", slow->status().problem);
}

// More than M hosts roll back at once: every disk goes back to before a write.
void roll_back_all(Stage& stage, bool witnessed) {
  std::vector<SimulatedDisk> old_disks;
  for (const Host& host : stage.hosts) old_disks.push_back(host->disk);
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));
  stage.await_convergence();
  if (witnessed) stage.control_plane.record(stage.leader()->status());
  for (Host& host : stage.hosts) host.kill();
  for (Host& host : stage.hosts) host.restart_on(old_disks.at(raw(host->id())));
}

TEST(Scenario, AllDisksAreRolledBackPastTheWitness) {
  Stage stage;
  roll_back_all(stage, true);
  const Call& read = stage.reader.get(kKey);
  stage.history.rollback_expected = true;
  EXPECT_FALSE(stage.succeeds(read, 10 * kSecond));

  size_t refusals = 0;
  for (const Host& host : stage.hosts) {
    const ReplicaStatus status = host->status();
    EXPECT_FALSE(host->has_installed());
    refusals += status.rolled_back && status.problem.find("rollback") != std::string::npos;
  }
  EXPECT_GT(refusals, 0);
}

TEST(Scenario, AllDisksAreRolledBackPastWhatAClientHasSeen) {
  Stage stage;
  roll_back_all(stage, false);
  stage.history.rollback_expected = true;
  // The mark outlives the process that saw it.
  Client& restarted = stage.restart_client(stage.writer, stage.writer.status().seen);
  for (const Call* call : {&restarted.get(kKey), &restarted.put(kKey)}) {
    EXPECT_FALSE(stage.succeeds(*call, 10 * kSecond));
    EXPECT_EQ(call->outcome, Outcome::kRolledBack);
  }
}

}  // namespace
}  // namespace stampede::sim
