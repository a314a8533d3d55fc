// Scenarios in which one host tries to stop the others from serving.
#include "tests/unit/sim/stage.h"

namespace stampede::sim {
namespace {

TEST(Scenario, FastFollowerIgnoresOnlyGapQueries) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  stage.fabric.drop([&, &deaf = fast.newest()](const Hop& hop) {
    return &hop.to == &deaf && stage.wiretap.carries<GapQuery>(hop.packet);
  });
  stage.sequencer.set_next_number(stage.sequencer.next_number() + 1);
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey), 300 * kMillisecond));
  const std::vector<ReplicaId> fast_set = stage.leader()->status().fast_set;
  EXPECT_EQ(std::count(fast_set.begin(), fast_set.end(), fast->id()), 0);
  stage.finish();
}

TEST(Scenario, FastFollowerFillsItsRoomBeforeItSeesADigest) {
  Plan plan;
  plan.tuning.uncommitted_bytes = 2048;
  Stage stage(plan);
  auto [leader, fast, slow] = stage.cast<3>();
  const auto unsynced = stage.fabric.drop([&, &deaf = fast.newest()](const Hop& hop) {
    return &hop.to == &deaf && stage.wiretap.carries<Sync>(hop.packet);
  });
  for (int i = 0; i < 6; ++i) {
    stage.writer.put(kKey, 1000);
    stage.scheduler.run_for(3 * kMillisecond);
  }
  ASSERT_LT(fast->status().log_end, leader->status().log_end);

  slow.kill();
  stage.fabric.lift(unsynced);
  EXPECT_TRUE(stage.succeeds(stage.writer.put(kKey), 300 * kMillisecond));
  stage.finish();
}

TEST(Scenario, HostReleasesSavedUpIncarnationsOneByOne) {
  Stage stage;
  auto [leader, fast, hoarder] = stage.cast<3>();
  constexpr Micros kIncarnations = 48;
  for (Micros i = 0; i < kIncarnations; ++i) {
    ReplicaProcess& saved = hoarder.clone();
    saved.pause();
    stage.scheduler.after(i * kMillisecond, [&saved] { saved.resume(); });
  }
  const uint64_t elections = stage.total(Counter::candidacies);
  while (stage.scheduler.now() < 200 * kMillisecond) {
    ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey), 25 * kMillisecond));
    stage.scheduler.run_for(kMillisecond);
  }
  EXPECT_LE(stage.total(Counter::candidacies), elections + 4);
  stage.finish();
}

TEST(Scenario, LeaderWithholdsASnapshotButKeepsUpItsHeartbeat) {
  Plan plan;
  plan.tuning.log_bytes = plan.tuning.pinned_log_bytes = 1024;
  Stage stage(plan);
  auto [leader, fast, slow] = stage.cast<3>();
  slow->set_clock_rate(0);
  const auto absence = stage.fabric.isolate(slow->place());
  for (int i = 0; i < 8; ++i) ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey, 1000)));
  stage.scheduler.run_for(10 * kMillisecond);

  // One follower suspects it. To depose it, the other must stop waiting for its snapshot.
  stage.fabric.lift(absence);
  slow->set_clock_rate(1);
  stage.fabric.cut(leader->place(), fast->place());
  stage.fabric.drop([&, &miser = leader.newest()](const Hop& hop) {
    return &hop.from == &miser && stage.wiretap.carries<SnapshotPiece>(hop.packet);
  });
  stage.sequencer.crash();
  EXPECT_TRUE(stage.succeeds(stage.writer.put(kKey), 4 * kSecond));
  EXPECT_GT(slow->status().counters[Counter::snapshots_received], 0);
  stage.finish();
}

}  // namespace
}  // namespace stampede::sim
