#include <gtest/gtest.h>

#include <fstream>

#include "host/client/cli/tally.h"
#include "host/client/cli/workload.h"
#include "host/client/cli/zipfian.h"

namespace stampede {
namespace {

TEST(Zipfian, DrawsTheSameKeysAsTheEtcdDriver) {
  std::ifstream vectors(KEY_VECTORS);
  int lines = 0;
  double uniform = 0;
  for (uint64_t rank = 0, key = 0; vectors >> uniform >> rank >> key; ++lines) {
    EXPECT_EQ(zipfian::rank(uniform), rank);
    EXPECT_EQ(zipfian::scramble(rank, 10'000), key);
  }
  EXPECT_EQ(lines, 11);
}

TEST(Zipfian, FollowsZipfsLaw) {
  double mass = 0;
  for (uint64_t rank = 1; rank <= 100'000; ++rank) {
    mass += std::pow(rank, -zipfian::kTheta) / zipfian::kZeta;
    // Gray's method is off by up to about one percent of all draws.
    ASSERT_LT(zipfian::rank(mass - 0.012), rank);
    ASSERT_GE(zipfian::rank(mass + 0.012), rank);
  }
}

TEST(Workload, KeepsToItsMixAndItsKeys) {
  constexpr int kDraws = 20'000;
  for (const Mix& mix : kMixes) {
    Workload workload(mix, 100, 33, 7);
    uint64_t keys = 100;
    int reads = 0;
    for (int i = 0; i < kDraws; ++i) {
      const Task task = workload.next();
      reads += task.action == mix.read ? 1 : 0;
      if (task.action == Action::kInsert) ASSERT_EQ(task.key, keys++);
      ASSERT_LT(task.key, keys);
      kv::Operation operation;
      ASSERT_EQ(kv::decode_operation(workload.encode(task), operation), kv::Error::kNone);
      ASSERT_EQ(kv::is_read_only(operation), !task.writes());
      if (task.writes()) ASSERT_EQ(std::get<kv::Put>(operation).value.size(), 33U);
      workload.finished(task);
    }
    EXPECT_NEAR(1.0 * reads / kDraws, mix.read_share, 0.02) << mix.name;
  }
}

TEST(Histogram, QuantilesAreNeverLowAndBarelyHigh) {
  std::mt19937_64 random(1);
  std::vector<uint64_t> values(10'000);
  Histogram histogram;
  EXPECT_EQ(histogram.quantile(0.5), 0U);
  for (uint64_t& value : values) histogram.add(value = random() >> random() % 64);
  std::sort(values.begin(), values.end());
  for (size_t sixteenths = 1; sixteenths <= 16; ++sixteenths) {
    const uint64_t exact = values[values.size() * sixteenths / 16 - 1];
    const uint64_t reported = histogram.quantile(static_cast<double>(sixteenths) / 16);
    EXPECT_GE(reported, exact);
    EXPECT_LE(reported - exact, exact / 256);
  }
}

TEST(Tally, AStallAtTheEndShowsInLatencyButAddsNoThroughput) {
  Tally tally(1'000'000, 2'000'000);
  tally.succeeded(0, 999'999, true);
  tally.failed(999'999);
  tally.succeeded(1'000'000, 1'250'000, true);
  tally.finish(2'000'100);
  tally.succeeded(1'250'000, 5'000'000, true);
  tally.failed(6'000'000);
  EXPECT_EQ(tally.total().ops, 1U);
  EXPECT_EQ(tally.total().errors, 1U);
  EXPECT_EQ(tally.longest_stall(), 750'000U);
  EXPECT_EQ(tally.latencies().quantile(1), 3'750'000U);
  ASSERT_EQ(tally.timeline().size(), 10U);
  EXPECT_EQ(tally.timeline()[2].fast, 1U);
}

}  // namespace
}  // namespace stampede
