#include <gtest/gtest.h>

#include <set>

#include "sim/disk.h"

namespace stampede::sim {
namespace {

void perform(SimulatedDisk& disk, DiskOp op, uint64_t offset, const Bytes& data) {
  disk.submit({1, op, FileId{1}, offset, 0, data});
  for (Micros now = 0; now != kNever;) now = disk.run(now, [](const DiskCompletion&) {});
}

TEST(SimulatedDisk, LosesAnyMixOfUnsyncedSectorsAndNoSyncedOne) {
  std::set<std::array<uint8_t, 3>> outcomes;
  for (uint64_t seed = 0; seed < 500; ++seed) {
    SimulatedDisk disk(seed);
    perform(disk, DiskOp::kSync, 0, Bytes(512, 1));
    perform(disk, DiskOp::kWrite, 512, Bytes(1024, 2));
    perform(disk, DiskOp::kWrite, 1536, Bytes(512, 3));
    disk.lose_power();
    Bytes bytes = disk.files().at(FileId{1});
    bytes.resize(2048);
    ASSERT_EQ(ByteView(bytes).sub(0, 512), Bytes(512, 1));
    outcomes.insert({bytes[512], bytes[1024], bytes[1536]});
  }
  EXPECT_EQ(outcomes.size(), 8U);
}

TEST(SimulatedDisk, RepeatingAFailedSyncDoesNotBringBackWhatItLost) {
  unsigned losses = 0;
  for (uint64_t seed = 0; seed < 50; ++seed) {
    SimulatedDisk disk(seed);
    perform(disk, DiskOp::kWrite, 0, Bytes(512, 1));
    disk.behavior.failure = 1;
    perform(disk, DiskOp::kSync, 0, {});
    disk.behavior.failure = 0;
    perform(disk, DiskOp::kSync, 0, {});
    losses += disk.files().at(FileId{1}) != Bytes(512, 1) ? 1 : 0;
  }
  EXPECT_GT(losses, 0U);
}

}  // namespace
}  // namespace stampede::sim
