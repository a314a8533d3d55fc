#include <gtest/gtest.h>

#include <set>

#include "enclave/sealed_log/format.h"
#include "tests/unit/sealed_log/rig.h"

namespace stampede::sealed {
namespace {

using Files = sim::SimulatedDisk::Files;
using SnapshotState = SealedLog::SnapshotState;

struct SealedLogTest : testing::Test, Rig {
  SealedLogTest() { restart(); }
};

TEST_F(SealedLogTest, AnEmptyDiskStaysEmptyUntilThereIsARecord) {
  EXPECT_FALSE(log->recovering());
  EXPECT_TRUE(disk.files().empty());
}

TEST_F(SealedLogTest, RecordsThatArriveDuringASyncShareTheNextOne) {
  log->sync(append("first"));
  log->step(now);
  for (int i = 0; i < 50; ++i) {
    log->sync(append("later"));
    log->step(now);
  }
  settle();
  EXPECT_EQ(log->durable(), Ticket{51});
  EXPECT_EQ(disk.syncs(), 2U);
}

TEST_F(SealedLogTest, ARecordThatNobodyAsksForWaitsInMemory) {
  const Ticket ticket = append("read");
  EXPECT_EQ(log->step(now), now + tuning.flush_us);
  EXPECT_EQ(disk.run(now, nullptr), kNever);
  settle();
  EXPECT_EQ(log->durable(), ticket);
}

TEST_F(SealedLogTest, AnOpenGroupNeitherDelaysNorEndangersEarlierRecords) {
  const Ticket before = append("before");
  log->begin_group();
  for (int i = 0; i < 20; ++i) commit(std::string(500, 'g'));
  EXPECT_EQ(log->durable(), before);
  EXPECT_GT(disk.used_bytes(), 8000U);
  EXPECT_EQ(restart().records, Strings{"before"});
}

TEST_F(SealedLogTest, TheLargestChunkSurvivesAndOtherTuningsReadIt) {
  tuning = {};
  restart();
  const Strings chunks = {"a", std::string(kMaxRecordBytes, 'b'), ""};
  checkpoint(chunks);
  tuning.transfer_bytes = 3 << 16;
  EXPECT_TRUE(restart().chunks == chunks);
}

TEST_F(SealedLogTest, DiskUseStaysBoundedUnderCheckpoints) {
  for (int round = 0; round < 30; ++round) {
    commit(std::string(3000, 'r'));
    checkpoint({std::string(3000, 's')});
    ASSERT_LT(disk.used_bytes(), 6000U);
  }
}

TEST_F(SealedLogTest, TwoClonesNeverShareAKeyAndWriteNothingInTheClear) {
  commit("a secret of both");
  const sim::SimulatedDisk common = disk;
  std::set<Salt> salts;
  for (int clone = 0; clone < 2; ++clone) {
    disk = common;
    restart();
    commit("a secret of one");
    EXPECT_EQ(disk.files().begin()->second, common.files().begin()->second);
    for (const auto& [id, bytes] : disk.files()) {
      FileHeader header;
      ASSERT_EQ(open_header({{{}, key}}, bytes, header), HeaderStatus::kValid);
      salts.insert(header.envelope.salt);
      EXPECT_EQ(ByteView(bytes).text().find("secret"), std::string::npos);
    }
  }
  EXPECT_EQ(salts.size(), 3U);
}

TEST_F(SealedLogTest, AClonesSegmentDoesNotContinueAnothers) {
  commit("one");
  log->cut();
  commit("after one");
  Files spliced = disk.files();

  disk.set_files({});
  restart();
  commit("two");
  spliced.at(FileId{1}) = disk.files().at(FileId{1});
  disk.set_files(spliced);
  EXPECT_EQ(restart().records, Strings{"two"});
}

TEST_F(SealedLogTest, AFlipOfAnyByteCostsOnlyTheRecordsFromThereOn) {
  commit("one");
  commit("two");
  const Files intact = disk.files();
  for (size_t index = 0; index < 2UL * tuning.block_bytes; ++index) {
    Files files = intact;
    files.begin()->second.at(index) ^= 2;
    disk.set_files(files);
    ASSERT_EQ(restart().records, index < tuning.block_bytes ? Strings{} : Strings{"one"}) << index;
    ASSERT_FALSE(log->recovering());
  }
}

TEST_F(SealedLogTest, AFullDiskStallsAndThenHeals) {
  const Ticket stored = commit("stored");
  disk.behavior.capacity_bytes = disk.used_bytes() + 100;
  const Ticket waiting = commit("waiting");
  EXPECT_EQ(log->durable(), stored);
  EXPECT_EQ(log->error(), DiskError::kFull);

  disk.behavior = {};
  ASSERT_TRUE(settle());
  EXPECT_EQ(log->durable(), waiting);
  EXPECT_EQ(log->error(), DiskError::kNone);
  disk.lose_power();
  EXPECT_EQ(restart().records, (Strings{"stored", "waiting"}));
}

TEST_F(SealedLogTest, AnUnfinishedSnapshotGivesItsRoomToTheLog) {
  log->begin_snapshot();
  log->add_snapshot_chunk(Bytes(10'000));
  settle();
  disk.behavior.capacity_bytes = disk.used_bytes();
  const Ticket ticket = commit("needs the room");
  EXPECT_EQ(log->snapshot_state(), SnapshotState::kFailed);
  EXPECT_EQ(log->durable(), ticket);
}

TEST_F(SealedLogTest, ReadErrorsAreNotMistakenForDamage) {
  commit("kept");
  disk.behavior.failure = 1;
  restart();
  EXPECT_TRUE(log->recovering());
  EXPECT_EQ(log->error(), DiskError::kFailed);
  disk.behavior = {};
  settle();
  EXPECT_EQ(contents.records, Strings{"kept"});
}

TEST_F(SealedLogTest, AnotherReplicasFilesStayUntilThisOneIsRefilled) {
  commit("theirs");
  key = {2};
  EXPECT_TRUE(restart().records.empty());
  commit("a promise");
  EXPECT_EQ(disk.files().size(), 2U);
  log->begin_group();
  append("a view");
  log->end_group();
  settle();
  EXPECT_EQ(disk.files().size(), 1U);
}

TEST_F(SealedLogTest, ANewerFormatIsRefusedAndLeftAlone) {
  commit("old");
  FileHeader header =
      new_file_header(FileKind::kSegment, FileId{9}, Incarnation{2}, {{}, key}, random);
  header.envelope.version = kFormatVersion + 1;
  header.key = file_key(key, header.envelope);
  Files files = disk.files();
  files[header.id].resize(kHeaderBytes);
  FileCipher(header).seal_header(header, files[header.id].data());
  disk.set_files(files);

  restart();
  EXPECT_TRUE(log->recovering());
  EXPECT_NE(log->refusal(), nullptr);
  EXPECT_EQ(disk.files(), files);
}

TEST_F(SealedLogTest, RecordsThatTheSinkRefusesAreLeftAlone) {
  commit("nonsense");
  const Files files = disk.files();
  restart();
  EXPECT_TRUE(log->recovering());
  EXPECT_NE(log->refusal(), nullptr);
  EXPECT_EQ(disk.files(), files);
}

}  // namespace
}  // namespace stampede::sealed
