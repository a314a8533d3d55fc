// Scenarios for Raft, chain replication, ABD and AllConcur.
#include "enclave/wire/kv.h"
#include "tests/unit/sim/stage.h"

namespace stampede::sim {
namespace {

Plan running(const char* protocol, Plan plan = {}) {
  plan.cluster.protocol = protocol;
  return plan;
}

// It still believes in its term, and a client still reaches it.
void cut_off_replica_answers_no_read(Stage& stage, Host& stale, Host& second, Host& third) {
  stale.withholds = true;
  stale->pause();
  stage.control_plane_up = stage.plan.has_chain();
  stage.scene({second->place(), third->place(), stage.writer.place()});
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey), 3 * kSecond));

  stage.scene({stale->place(), stage.reader.place()});
  stale->resume();
  EXPECT_FALSE(stage.succeeds(stage.reader.get(kKey), 3 * kSecond));
  stage.finish();
}

TEST(Scenario, DeposedRaftLeaderIsAskedToRead) {
  Stage stage(running("raft"));
  auto [leader, second, third] = stage.cast<3>();
  cut_off_replica_answers_no_read(stage, leader, second, third);
}

TEST(Scenario, OldTailIsAskedToRead) {
  Stage stage(running("chain"));
  auto [head, middle, tail] = stage.cast<3>();
  ASSERT_EQ(head->status().fast_set.back(), tail->id());
  cut_off_replica_answers_no_read(stage, tail, head, middle);
}

TEST(Scenario, AllConcurMemberSuspectsAllOthers) {
  Stage stage(running("allconcur"));
  auto [first, second, third] = stage.cast<3>();
  cut_off_replica_answers_no_read(stage, first, second, third);
}

TEST(Scenario, AllConcurEndsARoundWithoutTheDeadAndKeepsItsTerm) {
  Stage stage(running("allconcur", five_replicas()));
  auto [first, second, third] = stage.cast<3>();
  const ViewNumber term = third->view();
  first.kill();
  second.kill();
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));
  EXPECT_EQ(third->view(), term);
  EXPECT_EQ(third->status().counters[Counter::members_dropped], 2);
  stage.finish();
}

TEST(Scenario, AllConcurRoutesAroundAFalseSuspicion) {
  Stage stage(running("allconcur"));
  auto [first, second, third] = stage.cast<3>();
  const ViewNumber term = third->view();
  stage.fabric.cut(first->place(), second->place());
  for (int writes = 0; writes < 5; ++writes) ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));
  EXPECT_EQ(third->view(), term);
  EXPECT_EQ(stage.total(Counter::members_dropped), 0);
  stage.finish();
}

TEST(Scenario, AllConcurMemberWithARacingClockSuspectsEveryone) {
  Plan plan = running("allconcur");
  plan.latency_us = 2 * kMillisecond;
  Stage stage(plan);
  auto [first, second, hasty] = stage.cast<3>();
  const ViewNumber term = first->view();
  hasty->set_clock_rate(4'000);
  for (int writes = 0; writes < 3; ++writes) {
    ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey), 500 * kMillisecond));
    stage.scheduler.run_for(20 * kMillisecond);
  }
  EXPECT_GT(hasty->status().counters[Counter::failures_notified], 0);
  EXPECT_EQ(first->view(), term);
}

TEST(Scenario, RolledBackRegistersMeetOnesThatMissedAWrite) {
  Stage stage(running("abd"));
  auto [holder, forgetful, absent] = stage.cast<3>();
  const SimulatedDisk old_disk = forgetful->disk;
  const ViewNumber old_term = holder->view();
  stage.scene({holder->place(), forgetful->place(), stage.writer.place()});
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));

  // It joins a term, and is cut off from the holder before it has read that one's registers.
  forgetful.restart_on(old_disk);
  stage.scene({holder->place(), forgetful->place(), absent->place()});
  stage.await("a new term",
              [&, &forgetful = forgetful] { return forgetful->status().view > old_term; });
  stage.scene({forgetful->place(), absent->place(), stage.reader.place()});
  EXPECT_FALSE(stage.succeeds(stage.reader.get(kKey), 3 * kSecond));
  EXPECT_EQ(absent->status().view, forgetful->status().view);
  stage.finish();
}

TEST(Scenario, HalfWrittenRegisterIsReadAndItsHolderLost) {
  constexpr size_t kValueBytes = 800;
  Stage stage(running("abd"));
  auto [holder, second, third] = stage.cast<3>();
  const auto lose_value = stage.fabric.drop([&holder = holder](const Hop& hop) {
    return hop.packet.size() > kValueBytes && hop.to.place() != holder->place();
  });
  EXPECT_FALSE(stage.succeeds(stage.writer.put(kKey, kValueBytes), 10 * kSecond));
  stage.scheduler.run_for(2 * kSecond);
  stage.fabric.lift(lose_value);

  const auto only_holder = stage.fabric.cut(stage.reader.place(), second->place() | third->place());
  const Call& first_read = stage.reader.get(kKey);
  ASSERT_TRUE(stage.succeeds(first_read));
  EXPECT_EQ(value_of(first_read.result).size(), kValueBytes);
  stage.fabric.lift(only_holder);
  stage.scene({second->place(), third->place(), stage.reader.place()});
  EXPECT_TRUE(stage.succeeds(stage.reader.get(kKey), 3 * kSecond));
  stage.finish();
}

TEST(Scenario, StableRegisterIsReadInOneRound) {
  Stage stage(running("abd"));
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));
  const uint64_t before = stage.total(Counter::one_round_reads);
  for (int reads = 0; reads < 5; ++reads) ASSERT_TRUE(stage.succeeds(stage.reader.get(kKey)));
  EXPECT_EQ(stage.total(Counter::one_round_reads), before + 5);
  EXPECT_EQ(stage.total(Counter::write_backs), 0);
}

TEST(Scenario, FullRegistersTakeOnlyWhatFreesRoom) {
  Plan plan = running("abd");
  plan.store.quota_bytes = 1000;
  Stage stage(plan);
  stage.history.ignore_results();
  const auto error_of = [&](const Call& call) {
    kv::Result result;
    EXPECT_TRUE(stage.succeeds(call) && kv::decode_result(call.result, result));
    return result.error;
  };
  EXPECT_EQ(error_of(stage.writer.put(1, 600)), kv::Error::kNone);
  EXPECT_EQ(error_of(stage.writer.put(2, 600)), kv::Error::kRegistersFull);
  EXPECT_EQ(error_of(stage.writer.put(1, 700)), kv::Error::kNone);
  EXPECT_EQ(error_of(stage.writer.submit(plain_erase(1))), kv::Error::kNone);
  EXPECT_EQ(error_of(stage.writer.put(2, 600)), kv::Error::kNone);
}

TEST(Scenario, RaftBroadcastsThroughTheSequencerWhileItWorks) {
  Stage stage(running("raft"));
  const auto direct_for_writes = [&] {
    const uint64_t before = stage.total(Counter::broadcasts_direct);
    for (int writes = 0; writes < 10; ++writes) {
      EXPECT_TRUE(stage.succeeds(stage.writer.put(kKey)));
      stage.scheduler.run_for(20 * kMillisecond);
    }
    return stage.total(Counter::broadcasts_direct) - before;
  };
  direct_for_writes();
  EXPECT_EQ(direct_for_writes(), 0);
  stage.sequencer.crash();
  direct_for_writes();
  EXPECT_EQ(direct_for_writes(), 10);
  stage.finish();
}

TEST(Scenario, OnlyTheOrderedProtocolChangesMembers) {
  Stage stage(running("raft"));
  auto [leader] = stage.cast<1>();
  const uint64_t serial = leader->status().report.directive;
  stage.control_plane.enrol_newcomer();
  leader->direct(stage.control_plane.directive_for(leader->status().self));
  EXPECT_EQ(leader->status().report.directive, serial);
}

}  // namespace
}  // namespace stampede::sim
