#include <gtest/gtest.h>

#include <random>
#include <set>

#include "enclave/protocols/common/early_ack.h"
#include "enclave/protocols/common/log_choice.h"
#include "enclave/protocols/quorum.h"
#include "enclave/protocols/session_table.h"
#include "host/client/core/commit_rule.h"

namespace stampede {
namespace {

Roster sized(uint8_t f, uint8_t m, uint32_t first_id = 0) {
  Roster roster{RosterNumber{1}, {}, f, m};
  while (roster.ids.size() < Quorum(roster, Durability::kDisk).replicas()) {
    roster.ids.push_back(ReplicaId{first_id++});
  }
  return roster;
}

Table table_of(uint32_t first_id, uint32_t last_id) {
  Table table;
  while (first_id <= last_id) table.push_back({{}, ReplicaId{first_id++}, Incarnation{1}});
  return table;
}

TEST(Quorum, EveryElectionMeetsEveryCommitInAReplicaThatLostNothing) {
  for (uint8_t f = 0; f <= 4; ++f) {
    for (uint8_t m = 0; m <= 4; ++m) {
      const Quorum quorum(sized(f, m), Durability::kDisk);
      const size_t outside = quorum.replicas() - quorum.commit();
      EXPECT_EQ(outside, f);
      EXPECT_TRUE(quorum.elects(quorum.replicas(), quorum.replicas()));
      EXPECT_TRUE(quorum.elects(quorum.replicas() - f, 0));
      for (size_t promises = 0; promises <= quorum.replicas(); ++promises) {
        for (size_t suspicious = 0; suspicious <= promises; ++suspicious) {
          const size_t lost = std::min<size_t>(suspicious, m);
          EXPECT_TRUE(!quorum.elects(promises, suspicious) || promises > outside + lost);
        }
      }
    }
  }
}

TEST(Quorum, InMemoryRestartedReplicasNeverElect) {
  const Quorum quorum(sized(1, 1), Durability::kMemory);
  EXPECT_TRUE(quorum.elects(3, 1));
  EXPECT_FALSE(quorum.elects(3, 2));
}

TEST(Electorate, JointVotersNeedBothRostersAndNobodyElseCounts) {
  const Incarnations known(table_of(0, 5), ReplicaId{5});
  const Electorate joint({sized(1, 1), sized(1, 1, 2)}, known, Durability::kDisk);
  EXPECT_TRUE(joint.commits(0b01101));
  EXPECT_FALSE(joint.commits(0b100111));
  EXPECT_FALSE(joint.commits(0b111100));
  EXPECT_TRUE(joint.elects(0b11011, 0));
  EXPECT_FALSE(joint.elects(0b11011, 0b10000));
  EXPECT_TRUE(joint.elects(0b11111, 0b11111));
}

TEST(Incarnations, OneThatLeftNeverReturnsAndKeepsItsPlaceUntilThatIsReclaimed) {
  Incarnations known(table_of(0, 2), ReplicaId{2});
  ASSERT_TRUE(known.enrol(table_of(1, 3), ReplicaId{3}));
  known.learn(table_of(0, 4));
  EXPECT_EQ(known.table(), table_of(1, 4));
  EXPECT_TRUE(known.agrees_with(table_of(0, 2)));
  EXPECT_FALSE(known.agrees_with(table_of(1, 5)));
  EXPECT_EQ(known.present(), 0b11110);

  ASSERT_TRUE(known.enrol(table_of(5, 13), ReplicaId{13}));
  EXPECT_FALSE(known.enrol(table_of(14, 16), ReplicaId{16}));
  EXPECT_EQ(known.table(), table_of(5, 13));
  known.reclaim();
  EXPECT_TRUE(known.enrol(table_of(14, 16), ReplicaId{16}));
  EXPECT_EQ(known.present(), 0b111);
}

TEST(EarlyAck, EachEntryHasExactlyTheSetNumberOfEarlyAcknowledgers) {
  const View view{{{}, 3, ReplicaId{4}}, {}, {sized(2, 2)}};
  for (const auto schedule :
       {SyncSchedule::kConstant, SyncSchedule::kRandom, SyncSchedule::kRoundRobin}) {
    ClusterSettings cluster;
    cluster.early_ackers = 2;
    cluster.sync_schedule = schedule;
    std::set<ReplicaId> ever;
    for (Slot slot{1}; slot < Slot{20'000}; slot = slot + 97) {
      int early = 0;
      for (const ReplicaId member : view.voters.now.ids) {
        if (!acks_early(cluster, view, slot, member)) continue;
        ++early;
        ever.insert(member);
      }
      ASSERT_EQ(early, 2);
    }
    EXPECT_EQ(ever.size(), schedule == SyncSchedule::kConstant ? 2U : 5U);
  }
}

LogPoint point(uint64_t slot, uint8_t history) { return {{}, Slot{slot}, {history}}; }

Promise promise(uint64_t round, const LogPoint& synced, const LogPoint& end) {
  return {{}, false, {{}, round}, synced, end};
}

TEST(LogChoice, TakesTheLongestLogThatExtendsTheLongestSyncedPrefixOfTheHighestView) {
  Promises promises;
  promises[0] = promise(1, point(50, 9), point(50, 9));
  promises[1] = promise(2, point(5, 1), point(5, 1));
  promises[2] = promise(2, point(3, 1), point(7, 1));
  promises[3] = promise(2, point(3, 1), point(9, 2));
  EXPECT_EQ(choose_log(promises).to_inspect, (std::vector<MemberIndex>{2, 3}));

  promises[2]->inspected = point(5, 1);  // NOLINT(bugprone-unchecked-optional-access)
  promises[3]->inspected = point(5, 2);  // NOLINT(bugprone-unchecked-optional-access)
  const LogChoice choice = choose_log(promises);
  EXPECT_TRUE(choice.to_inspect.empty());
  EXPECT_EQ(choice.end, point(7, 1));
  EXPECT_EQ(choice.holder, 2U);
}

TEST(CommitRule, NeedsTheWholeFastSetWithEqualDigests) {
  const ViewNumber view{{}, 2, ReplicaId{0}};
  const ReplyHead head{ReplyStatus::kOk, 0, {ReplicaId{0}, ReplicaId{1}}, {1}};
  const ReplyPiece piece{view, {}, Slot{5}, 0, 0, head};
  ReplyAssembly reply(piece);
  reply.add(piece);
  CommitRule rule;
  EXPECT_EQ(rule.judge(reply, {{ReplicaId{2}, {view, {}, point(5, 1)}}}), Commit::kNone);
  EXPECT_EQ(rule.judge(reply, {{ReplicaId{1}, {view, {}, point(5, 2)}}}), Commit::kNone);
  EXPECT_EQ(rule.judge(reply, {{ReplicaId{1}, {{{}, 3}, {}, point(5, 1)}}}), Commit::kNone);
  rule.on_committed({{{}, 3}, Slot{9}});
  EXPECT_EQ(rule.judge(reply, {}), Commit::kNone);
  rule.on_committed({view, Slot{5}});
  EXPECT_EQ(rule.judge(reply, {}), Commit::kSlow);
  EXPECT_EQ(rule.judge(reply, {{ReplicaId{1}, {view, {}, point(5, 1)}}}), Commit::kFast);
}

TEST(ReplyAssembly, IsCompleteExactlyWhenEveryByteHasCome) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): seeded to be repeatable.
  Bytes whole(3000);
  for (uint8_t& byte : whole) byte = static_cast<uint8_t>(random());
  ReplyPiece piece{{}, {}, {}, 3000, 0, ReplyHead{}};
  ReplyAssembly reply(piece);
  std::set<size_t> have;
  while (have.size() < whole.size()) {
    ASSERT_FALSE(reply.complete());
    piece.offset = random() % 8 == 0 ? 0 : random() % 3000;
    piece.bytes = ByteView(whole).sub(piece.offset, random() % 400);
    for (size_t i = 0; i < piece.bytes.size(); ++i) have.insert(piece.offset + i);
    reply.add(piece);
    ASSERT_EQ(reply.outstanding(), whole.size() - have.size());
    for_each_position(reply.missing(), SIZE_MAX, [&](uint64_t i) { ASSERT_EQ(have.count(i), 0U); });
  }
  EXPECT_TRUE(reply.complete());
  EXPECT_EQ(reply.bytes().copy(), whole);
}

// Random requests, with repeats of earlier ones, into a table with room for three callers.
TEST(SessionTable, RunsNothingTwiceAndUndoesAndRestoresExactly) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): seeded to be repeatable.
  ClusterSettings cluster;
  cluster.max_sessions = 3;
  SessionTable table(cluster);
  std::vector<Record> sent;
  std::set<size_t> ran;
  size_t undecided = 0;
  for (Slot slot{1}; slot < Slot{3000}; ++slot) {
    if (sent.empty() || random() % 2 == 0) {
      Record fresh{
          {{}, ClientId{static_cast<uint32_t>(random() % 2)}, {static_cast<uint8_t>(random() % 3)}},
          {ClientMessage::kWrite}};
      fresh.request.number = RequestNumber{raw(slot)};
      fresh.request.floor = RequestNumber{raw(slot) - std::min<uint64_t>(raw(slot), 20)};
      fresh.request.seen.slot = slot - 1;
      sent.push_back(fresh);
    }
    const size_t index = sent.size() - 1 - random() % std::min<size_t>(sent.size(), 12);
    const std::vector<Bytes> before = table.snapshot();
    const SessionTable::Version version = table.version();
    const auto known = table.admit(slot, sent[index]);
    undecided += known && known->status == ReplyStatus::kUndecided ? 1 : 0;
    if (known) continue;
    table.keep(sent[index], {{ReplyStatus::kOk, std::make_shared<const Bytes>(encode(slot))}});
    table.evict(sent[index].caller);
    if (random() % 4 == 0) {
      table.undo_to(version);
      ASSERT_EQ(table.snapshot(), before);
    } else {
      ASSERT_TRUE(ran.insert(index).second);
      table.commit_to(table.version());
    }
  }
  EXPECT_GT(undecided, 0U);
  EXPECT_GT(ran.size(), 300U);

  SessionTable copy(cluster);
  for (const Bytes& chunk : table.snapshot()) ASSERT_TRUE(copy.restore(chunk));
  EXPECT_EQ(copy.snapshot(), table.snapshot());
}

TEST(SessionTable, OneClientsManyProcessesPushOutOnlyItsOwn) {
  ClusterSettings cluster;
  cluster.max_sessions = 8;
  cluster.max_session_bytes = 16 << 10;
  SessionTable table(cluster);
  const Record modest{{{}, ClientId{1}}, {ClientMessage::kWrite}};
  ASSERT_FALSE(table.admit(Slot{1}, modest));
  table.keep(modest, {});
  for (uint8_t i = 2; i < 100; ++i) {
    Record greedy{{{}, ClientId{2}, {i}}, {ClientMessage::kWrite}};
    greedy.request.seen.slot = Slot{i} - 1;
    ASSERT_FALSE(table.admit(Slot{i}, greedy));
    table.keep(greedy, {{ReplyStatus::kOk, std::make_shared<const Bytes>(i < 50 ? 0 : 7000)}});
    table.evict(greedy.caller);
  }
  EXPECT_GT(table.undo_bytes(), 40U * 7000);
  table.commit_to(table.version());
  EXPECT_EQ(table.undo_bytes(), 0U);
  EXPECT_EQ(table.admit(Slot{100}, modest).value_or(Answer{ReplyStatus::kRefused}).status,
            ReplyStatus::kOk);
}

}  // namespace
}  // namespace stampede
