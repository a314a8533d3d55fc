// Scenarios between clients and the cluster.
#include "sim/rogue.h"
#include "tests/unit/sim/stage.h"

namespace stampede::sim {
namespace {

size_t times_applied(const Stage& stage, const Call& call) {
  const std::vector<Ledger::Item>& applied = stage.auditors.ledger.items();
  return std::count(applied.begin(), applied.end(), Ledger::Item{call.operation.bytes});
}

TEST(Scenario, ClientIsToldNotAppliedOfAWriteThatCommitted) {
  Stage stage;
  stage.fabric.cut(kEverywhere, stage.writer.place());
  const Call& write = stage.writer.put(kKey);
  EXPECT_FALSE(stage.succeeds(write, 10 * kSecond));
  EXPECT_EQ(write.outcome, Outcome::kUndecided);
  stage.finish();
  EXPECT_EQ(times_applied(stage, write), 1);
}

TEST(Scenario, LargeWritesWaitForEachOther) {
  Stage stage;
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));
  const Micros start = stage.scheduler.now();
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey, 4000)));
  const Micros alone = stage.scheduler.now() - start;

  std::vector<const Call*> writes(20);
  for (const Call*& write : writes) write = &stage.writer.put(kKey, 4000);
  stage.scheduler.run_for(6 * alone);
  for (const Call* write : writes) EXPECT_TRUE(write->ok());
  stage.finish();
  for (const Call* write : writes) EXPECT_EQ(times_applied(stage, *write), 1);
}

TEST(Scenario, EvictedClientRetriesAWriteThatCommitted) {
  Plan plan;
  plan.cluster.max_sessions = 1;
  Stage stage(plan);
  ASSERT_TRUE(stage.succeeds(stage.writer.get(kKey)));
  const auto deaf = stage.fabric.cut(kEverywhere, stage.writer.place());
  const Call& write =
      stage.put_only_to(stage.writer, {&stage.hosts[0], &stage.hosts[1], &stage.hosts[2]});
  stage.sequencer.steer = nullptr;
  stage.writer.pause();
  ASSERT_TRUE(stage.succeeds(stage.reader.get(kKey)));
  ASSERT_TRUE(stage.succeeds(stage.reader.put(kKey)));

  stage.fabric.lift(deaf);
  stage.writer.resume();
  EXPECT_FALSE(stage.succeeds(write));
  EXPECT_EQ(write.outcome, Outcome::kUndecided);
  stage.finish();
  EXPECT_EQ(times_applied(stage, write), 1);
}

TEST(Scenario, ReplyReachesTheWrongClient) {
  Stage stage;
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey)));
  // Two processes of one client, whose requests have the same numbers, get each other's replies.
  ClientConfig config = stage.new_client_config();
  Client& first = stage.add_client(config);
  config.session = stage.scheduler.rng.draw<SessionId>();
  config.reply_address += 100;
  Client& second = stage.add_client(config);
  stage.fabric.drop([&](const Hop& hop) {
    if (&hop.to == &first || &hop.to == &second) {
      (&hop.to == &first ? second : first).deliver(std::make_shared<Bytes>(hop.packet.copy()));
    }
    return false;
  });

  const Call& present = first.get(kKey);
  const Call& missing = second.get(kKey + 1);
  ASSERT_TRUE(stage.succeeds(present) && stage.succeeds(missing));
  EXPECT_NE(value_of(present.result), "");
  EXPECT_EQ(value_of(missing.result), "");
  EXPECT_GT(first.status().packets_rejected, 0);
  EXPECT_GT(second.status().packets_rejected, 0);
  stage.finish();
}

TEST(Scenario, RestartedClientReusesRequestNumbers) {
  Stage stage;
  Client& before = stage.add_client();
  std::vector<Packet> old_replies;
  stage.fabric.drop([&](const Hop& hop) {
    if (&hop.to == &before) old_replies.push_back(std::make_shared<Bytes>(hop.packet.copy()));
    return false;
  });
  const Call& first = before.put(kKey);
  ASSERT_TRUE(stage.succeeds(first));

  Client& after = stage.restart_client(before, {});
  const Call& second = after.put(kKey);
  for (const Packet& reply : old_replies) after.deliver(reply);
  ASSERT_TRUE(stage.succeeds(second));
  EXPECT_EQ(second.revision, first.revision + 1);
  EXPECT_EQ(after.status().packets_rejected, old_replies.size());
  stage.finish();
}

TEST(Scenario, ClientMeetsASuccessorOfTheLeaderThatNoReplicaKnows) {
  Stage stage;
  auto [leader, fast, slow] = stage.cast<3>();
  const Places original = leader->place();
  leader.clone();
  Client& client = stage.add_client();
  stage.fabric.isolate(leader->place() | client.place());
  const Call& read = client.get(kKey);
  stage.await("the clone's answer", [&] { return client.status().heard; });

  leader.kill();
  stage.fabric.lift_all();
  EXPECT_TRUE(stage.succeeds(read));
  EXPECT_EQ(stage.leader()->place(), original);
  stage.finish();
}

TEST(Scenario, ComplaintsDeposeNoLeader) {
  Stage stage;
  const ViewNumber view = stage.leader()->view();
  Rogue rogue(stage);
  for (Micros at = 0; at < 3 * kSecond; at += 5 * kMillisecond) {
    stage.scheduler.after(at, [&] { rogue.complain(); });
  }
  stage.scheduler.run_for(3 * kSecond);
  EXPECT_EQ(stage.leader()->view(), view);
  stage.finish();
}

TEST(Scenario, LargestValueCrossesALossyNetwork) {
  Stage stage;
  stage.fabric.weather.loss = 0.01;
  constexpr size_t kValueBytes = 3 << 19;
  ASSERT_TRUE(stage.succeeds(stage.writer.put(kKey, kValueBytes), 5 * kSecond));
  const Call& read = stage.reader.get(kKey);
  ASSERT_TRUE(stage.succeeds(read, 5 * kSecond));
  EXPECT_EQ(value_of(read.result).size(), kValueBytes);
  stage.finish();
}

}  // namespace
}  // namespace stampede::sim
