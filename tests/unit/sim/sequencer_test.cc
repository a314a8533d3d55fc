// Scenarios with a sequencer that lies, dies or is flooded.
#include "sim/rogue.h"
#include "tests/unit/sim/stage.h"

namespace stampede::sim {
namespace {

// Gives `host` a long log of writes that no other replica has.
void mislead(Stage& stage, const Host& host) {
  for (int i = 0; i < 3; ++i) stage.put_only_to(stage.reader, {&host});
}

TEST(Scenario, MajorityOutsideTheFastSetAnswers) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  const ViewNumber old_view = leader->view();
  stage.fabric.cut(leader->place(), fast->place() | slow->place());
  mislead(stage, fast);
  const Call& write = stage.put_only_to(stage.writer, {&leader, &slow});
  EXPECT_FALSE(write.done());

  // The next view takes the longest log, which lacks the write.
  stage.scene({fast->place(), slow->place()});
  stage.await_view_after(old_view, slow);
  stage.finish();
}

TEST(Scenario, LongestLogContradictsASlowCommit) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  const ViewNumber old_view = leader->view();
  stage.fabric.cut(leader->place(), fast->place());
  mislead(stage, fast);
  const Call& write = stage.put_only_to(stage.writer, {&leader, &slow});
  ASSERT_TRUE(stage.succeeds(write, 30 * kMillisecond));
  ASSERT_FALSE(write.fast);

  stage.scene({fast->place(), slow->place()});
  stage.await_view_after(old_view, slow);
  stage.finish();
}

TEST(Scenario, DivergedFollowerIsRolledBackToItsOldLog) {
  Stage stage(five_replicas());
  auto [leader, misled, fast, slow, slower] = stage.cast<5>();
  const ViewNumber old_view = leader->view();
  stage.fabric.cut(leader->place(), fast->place() | slow->place() | slower->place());
  const auto silence = stage.fabric.cut(leader->place(), misled->place());
  mislead(stage, misled);
  const SimulatedDisk old_disk = misled->disk;

  // It learns that its log is wrong. Were it to mend it in place, it would vote for the write.
  const Call& write = stage.put_only_to(stage.writer, {&leader, &fast});
  stage.fabric.lift(silence);
  EXPECT_FALSE(stage.succeeds(write, 25 * kMillisecond));
  EXPECT_GT(misled->status().counters[Counter::log_divergences], 0);

  misled.restart_on(old_disk);
  stage.scene({misled->place(), fast->place(), slow->place(), slower->place()});
  // The candidate must hear of the old log before it has promises enough.
  bool promised = false;
  const Places late = slow->place() | slower->place();
  const auto delay = stage.fabric.hold([&, promise = stage.carrying<Promise>()](const Hop& hop) {
    const bool held = (hop.from.place() & late) != 0 && promise(hop);
    promised = promised || held;
    return held;
  });
  stage.await("a promise", [&] { return promised; });
  stage.scheduler.run_for(kMillisecond);
  stage.fabric.lift(delay);
  stage.await_view_after(old_view, fast);
  stage.finish();
}

TEST(Scenario, FollowerAsksForASlotThatTheLeaderHasYetToFill) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  const auto put_lost_to = [&stage](Places deaf) -> const Call& {
    const auto loss = stage.fabric.cut(stage.sequencer.place(), deaf);
    const Call& call = stage.writer.put(kKey);
    stage.scheduler.run_for(kMillisecond / 2);
    stage.fabric.lift(loss);
    return call;
  };
  const auto queries = stage.fabric.drop(stage.carrying<GapQuery>());
  put_lost_to(leader->place());
  put_lost_to(fast->place());
  const Call& write = put_lost_to(slow->place());
  ASSERT_EQ(fast->status().counters[Counter::entries_requested], 1);

  // It need not ask again.
  stage.fabric.drop(stage.carrying<Need>());
  stage.fabric.lift(queries);
  ASSERT_TRUE(stage.succeeds(write, 5 * kMillisecond));
  EXPECT_TRUE(write.fast);
}

// The no-ops that it costs when a write reaches every replica this long after its successor.
uint64_t noops_when_late_by(Micros delay) {
  Stage stage;
  const uint64_t late = stage.sequencer.next_number();
  const auto detour = stage.fabric.hold([&](const Hop& hop) {
    return &hop.from == &stage.sequencer &&
           load_be<uint32_t>(hop.packet.data() + STAMPEDE_SEQUENCE_OFFSET) == late;
  });
  const Call& first = stage.writer.put(kKey);
  stage.scheduler.run_for(kMillisecond / 2);
  const Call& second = stage.reader.put(kKey);
  stage.scheduler.run_for(delay);
  EXPECT_GT(stage.total(Counter::gaps_agreed), 0);
  stage.fabric.lift(detour);
  EXPECT_TRUE(stage.succeeds(first) && stage.succeeds(second));
  const uint64_t noops = stage.total(Counter::noops);
  stage.finish();
  return noops;
}

TEST(Scenario, PacketsThatAreOvertakenGetNoNoop) {
  EXPECT_EQ(noops_when_late_by(kMillisecond), 0);
  EXPECT_EQ(noops_when_late_by(9 * kMillisecond), 0);
  EXPECT_EQ(noops_when_late_by(12 * kMillisecond), 1);
}

TEST(Scenario, SequencerDiesAndReturns) {
  Stage stage;
  const Epoch old_epoch = stage.sequencer.epoch();
  stage.sequencer.crash();
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));
  EXPECT_EQ(stage.leader()->status().epoch, Epoch{});
  stage.finish();
  EXPECT_GT(stage.leader()->status().epoch, old_epoch);
}

TEST(Scenario, BurstOfOpenLoopLoadTurnsOneGapIntoACascade) {
  Stage stage;
  const ViewNumber view = stage.leader()->view();
  const uint64_t lost = stage.sequencer.next_number() + 5;
  stage.fabric.drop([&](const Hop& hop) {
    return &hop.from == &stage.sequencer &&
           load_be<uint32_t>(hop.packet.data() + STAMPEDE_SEQUENCE_OFFSET) == lost;
  });
  // In all, four times as many packets as a socket's buffer holds.
  std::vector<const Call*> calls;
  for (int i = 0; i < 2048; ++i) {
    calls.push_back(&(i % 2 == 0 ? stage.writer : stage.reader).put(i % 16, 1000));
    stage.scheduler.run_for(1);
  }
  for (const Call* call : calls) ASSERT_TRUE(stage.succeeds(*call));
  EXPECT_EQ(stage.total(Counter::noops), 1);
  EXPECT_EQ(stage.leader()->view(), view);
  EXPECT_LT(stage.writer.status().retries + stage.reader.status().retries, calls.size() / 10);
  stage.finish();
}

TEST(Scenario, JunkFloodsTheGroupsAddress) {
  Stage stage;
  const ViewNumber view = stage.leader()->view();
  Rogue outsider(stage);
  for (Micros at = 0; at < 300 * kMillisecond; at += 100) {
    stage.scheduler.after(at, [&] { outsider.send_junk(group_peer()); });
  }
  for (int i = 0; i < 10; ++i) {
    stage.scheduler.run_for(25 * kMillisecond);
    EXPECT_TRUE(stage.succeeds(stage.writer.put(kKey), 25 * kMillisecond));
  }
  EXPECT_GT(stage.total(Counter::noops), 1000);
  EXPECT_EQ(stage.leader()->view(), view);
  stage.finish();
}

}  // namespace
}  // namespace stampede::sim
