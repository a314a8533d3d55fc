#include "host/client/seen_file.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <thread>

namespace stampede {
namespace {

WriteMark mark(uint64_t slot) { return {{}, Slot{slot}, {static_cast<uint8_t>(slot)}}; }

class SeenFileTest : public testing::Test {
 protected:
  ~SeenFileTest() override { std::filesystem::remove_all(directory_); }

  const std::string directory_ = testing::TempDir() + "seen-" + std::to_string(getpid());
  const std::string path_ = directory_ + "/cluster.seen";
};

TEST_F(SeenFileTest, OnlyRisesUnderConcurrentWriters) {
  constexpr uint64_t kWriters = 4;
  constexpr uint64_t kLast = 2000;
  EXPECT_TRUE(SeenFile(path_).read() == WriteMark());
  std::vector<std::thread> writers;
  for (uint64_t first = 1; first <= kWriters; ++first) {
    writers.emplace_back([&, first] {
      SeenFile file(path_);  // Each open() locks by itself, as another process would.
      for (uint64_t slot = first; slot <= kLast; slot += kWriters) {
        file.raise(mark(slot));
        const WriteMark now = file.read();
        ASSERT_TRUE(now.slot >= Slot{slot} && now == mark(raw(now.slot)));
      }
    });
  }
  for (std::thread& writer : writers) writer.join();
  SeenFile(path_).raise(mark(1));
  EXPECT_TRUE(SeenFile(path_).read() == mark(kLast));
}

TEST_F(SeenFileTest, KeepsItsFormatAndRefusesAnyOther) {
  SeenFile file(path_);
  std::string stored(25, '\0');
  stored[0] = 1;
  stored[8] = stored[9] = 7;
  std::ofstream(path_) << stored;
  EXPECT_TRUE(file.read() == mark(7));
  for (const std::string& bad : {stored.substr(0, 24), stored + "x", "\2" + stored.substr(1)}) {
    std::ofstream(path_) << bad;
    EXPECT_THROW(file.read(), std::runtime_error);
    EXPECT_THROW(file.raise(mark(9)), std::runtime_error);
  }
}

}  // namespace
}  // namespace stampede
