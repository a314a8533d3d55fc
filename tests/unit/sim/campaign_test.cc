#include "sim/campaign.h"

#include <gtest/gtest.h>

#include <csignal>

namespace stampede::sim {
namespace {

Report crash_or_fail(uint64_t seed) {
  if (seed == 3) std::raise(SIGKILL);
  return {seed == 5 ? "unsafe: on purpose" : "", seed};
}

TEST(Campaign, NamesTheSeedsThatCrashOrFailAndRunsTheRest) {
  testing::internal::CaptureStdout();
  const Totals totals = run_campaign({1, 8, 1}, crash_or_fail, stdout);
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "seed 3: crashed: Killed\nseed 5: unsafe: on purpose\n");
  EXPECT_EQ(totals.passed, 6);
  EXPECT_EQ(totals.failed, 2);
}

}  // namespace
}  // namespace stampede::sim
