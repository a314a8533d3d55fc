#include "host/disk/directory_disk.h"

#include <gtest/gtest.h>
#include <poll.h>

#include <filesystem>
#include <fstream>

#include "host/disk/directory.h"

namespace stampede {
namespace {

namespace fs = std::filesystem;

constexpr FileId kFile{42};

struct DirectoryDiskTest : testing::Test {
  struct Result {
    DiskError error = DiskError::kNone;
    Bytes data;
  };

  void SetUp() override {
    std::string pattern = testing::TempDir() + "stampede-disk-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    path = fs::path(pattern) / "data";
    disk = std::make_unique<DirectoryDisk>(path);
  }
  void TearDown() override { fs::remove_all(path.parent_path()); }

  bool readable(int timeout_ms) const {
    pollfd watched{disk->fd(), POLLIN, 0};
    return poll(&watched, 1, timeout_ms) == 1;
  }

  Result run(DiskOp op, FileId file = {}, uint64_t offset = 0, ByteView data = {},
             uint32_t size = 0) {
    EXPECT_TRUE(disk->submit({7, op, file, offset, size, data}));
    std::optional<Result> result;
    while (!result && readable(60'000)) {
      disk->reap([&](const DiskCompletion& completion) {
        EXPECT_EQ(completion.id, 7U);
        result = {completion.error, completion.data.copy()};
        return true;
      });
    }
    return result.value();
  }
  Bytes read(uint64_t offset, uint32_t size) {
    return run(DiskOp::kRead, kFile, offset, {}, size).data;
  }

  fs::path path;
  std::unique_ptr<DirectoryDisk> disk;
};

TEST_F(DirectoryDiskTest, ReadsBackWritesOfAnyAlignment) {
  run(DiskOp::kWrite, kFile, 0, Bytes(8192, 1));
  run(DiskOp::kSync, kFile, 8191, Bytes{2, 3, 4});
  EXPECT_EQ(read(8189, 100), (Bytes{1, 1, 2, 3, 4}));
  EXPECT_EQ(read(5, 2), (Bytes{1, 1}));
  EXPECT_EQ(read(9000, 10), Bytes{});
}

TEST_F(DirectoryDiskTest, ZerosAheadOfSyncsNeverReplaceData) {
  Bytes expected;
  for (uint8_t i = 1; i < 40; ++i) {
    const Bytes block(i % 5 == 0 ? 64 << 10 : 4096, i);
    ASSERT_EQ(run(DiskOp::kSync, kFile, expected.size(), block).error, DiskError::kNone);
    append(expected, block);
  }
  disk.reset();
  disk = std::make_unique<DirectoryDisk>(path);
  run(DiskOp::kSync, kFile, 0, Bytes(4096, 1));
  const Bytes stored = read(0, kMaxDiskTransferBytes);
  ASSERT_GE(stored.size(), expected.size());
  expected.resize(stored.size());
  EXPECT_TRUE(stored == expected);
}

TEST_F(DirectoryDiskTest, ListsOnlyItsOwnNamesAndKeepsThemPrivate) {
  run(DiskOp::kWrite, kFile, 0, Bytes(10));
  std::ofstream(path / "2a") << "not ours";
  fs::create_directory(path / file_name(FileId{1}));
  EXPECT_EQ(run(DiskOp::kList).data, encode(kFile, uint64_t{10}));
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(path / "000000000000002a.sealed").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(DirectoryDiskTest, ARemovedFileIsMissingUntilItIsWrittenAgain) {
  run(DiskOp::kWrite, kFile, 0, Bytes{1, 1});
  EXPECT_EQ(run(DiskOp::kRemove, kFile).error, DiskError::kNone);
  EXPECT_EQ(run(DiskOp::kRemove, kFile).error, DiskError::kNone);
  EXPECT_EQ(run(DiskOp::kRead, kFile, 0, {}, 1).error, DiskError::kMissing);
  run(DiskOp::kSync, kFile, 0, Bytes{2});
  EXPECT_EQ(read(0, 10), Bytes{2});
}

TEST_F(DirectoryDiskTest, DoesNotWriteThroughALinkAndSaysWhatFailed) {
  fs::create_symlink("elsewhere", path / file_name(kFile));
  EXPECT_EQ(run(DiskOp::kSync, kFile, 0, Bytes{1}).error, DiskError::kFailed);
  EXPECT_FALSE(fs::exists(path / "elsewhere"));
  EXPECT_EQ(disk->statistics().last_failure.rfind("sync 000000000000002a.sealed: ", 0), 0U);
}

TEST_F(DirectoryDiskTest, BoundsItsQueueAndKeepsRefusedCompletions) {
  uint64_t submitted = 0;
  while (disk->submit({submitted, DiskOp::kList})) ASSERT_LT(++submitted, 1000U);
  uint64_t offers = 0;
  for (uint64_t taken = 0; taken < submitted;) {
    ASSERT_TRUE(readable(60'000));
    disk->reap([&](const DiskCompletion& completion) {
      if (++offers % 2 == 1) return false;
      EXPECT_EQ(completion.id, taken++);
      return true;
    });
  }
}

TEST_F(DirectoryDiskTest, RefusesASecondUserOfTheDirectory) {
  EXPECT_THROW(DirectoryDisk{path}, std::runtime_error);
}

}  // namespace
}  // namespace stampede
