// Random use of the log, with crashes and faults, against a model of the states that it has held.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "tests/unit/sealed_log/rig.h"

namespace stampede::sealed {
namespace {

using SnapshotState = SealedLog::SnapshotState;
using Fingerprint = size_t;

Fingerprint fingerprint(const Contents& contents) {
  Fingerprint result = contents.has_snapshot ? 1 : 0;
  for (const Strings* items : {&contents.chunks, &contents.records}) {
    for (const std::string& item : *items) result = result * 31 + std::hash<std::string>{}(item);
    result = result * 31 + 7;
  }
  return result;
}

uint64_t seed_count() {
  const char* text = std::getenv("STAMPEDE_SEEDS");
  return text != nullptr ? std::strtoull(text, nullptr, 10) : 300;
}

class Driver : public Rig {
 public:
  explicit Driver(uint64_t seed) : Rig(seed) {
    tuning.transfer_bytes = 512U << random.below(4);
    if (seed % 2 == 0) disk.behavior.busy = disk.behavior.stall = disk.behavior.failure = 0.05;
  }

  // Recovers, perhaps after crashes on the way.
  void recover() {
    while (random.below(4) == 0) {
      start();
      settle(random.below(40));
      crash();
    }
    start();
    while (log->recovering() && turn()) continue;
    ASSERT_FALSE(log->recovering());
  }

  void work() {
    state_ = contents;
    history_.clear();
    note(Ticket{});
    for (uint64_t steps = random.below(80); steps > 0; --steps) act();
  }

  void crash() { random.below(2) == 0 ? disk.kill_process() : disk.lose_power(); }

  // What an honest disk may recover: the durable state, or a later one.
  std::set<Fingerprint> acceptable() const {
    std::set<Fingerprint> result;
    for (const auto& [ticket, state] : history_) {
      if (ticket <= log->durable()) result.clear();
      result.insert(state);
    }
    return result;
  }

  // With the faults gone, everything becomes durable, and only the state's own files remain.
  void expect_healing() {
    disk.behavior = {};
    log->abandon_snapshot();
    log->begin_group();
    const Ticket last = append("last");
    log->end_group();
    ASSERT_TRUE(settle());
    EXPECT_EQ(log->durable(), last);
    EXPECT_EQ(log->error(), DiskError::kNone);
    EXPECT_EQ(log->backlog_bytes(), 0U);
    state_.records.emplace_back("last");
    EXPECT_TRUE(restart() == state_);
    checkpoint({"all"});
    log->begin_group();
    log->end_group();
    ASSERT_TRUE(settle());
    EXPECT_LE(disk.files().size(), 3U);
    EXPECT_EQ(disk.used_bytes(), log->snapshot_bytes() + log->record_bytes());
  }

  std::set<Fingerprint> ever_held = {fingerprint({})};

 private:
  std::string item() {
    std::string text(random.below(random.below(8) == 0 ? 5000 : 200), 'x');
    return random.below(30) == 0 ? "" : text + std::to_string(random.below(UINT64_MAX));
  }

  void note(Ticket ticket) {
    history_.emplace_back(ticket, fingerprint(state_));
    ever_held.insert(history_.back().second);
  }

  Ticket add_record() { return append(state_.records.emplace_back(item())); }

  void act() {
    const uint64_t choice = random.below(20);
    if (choice < 6) return note(add_record());
    if (choice < 9) return log->sync(history_[random.below(history_.size())].first);
    if (choice < 10) return write_group(std::nullopt);
    if (choice < 14) return advance_snapshot();
    if (choice == 14 && disk.behavior.failure > 0) {
      const bool full = random.below(3) == 0;
      disk.behavior.capacity_bytes = full ? disk.used_bytes() + random.below(4000) : UINT64_MAX;
    }
    settle(random.below(16));
  }

  void write_group(std::optional<Cut> adopt) {
    log->begin_group();
    Ticket last = adopt ? log->adopt_snapshot(*adopt) : add_record();
    for (uint64_t count = random.below(8); count > 0; --count) {
      last = add_record();
      log->sync(last);
      settle(random.below(4));
    }
    log->end_group();
    note(last);
  }

  void advance_snapshot() {
    const SnapshotState state = log->snapshot_state();
    if (state == SnapshotState::kDurable) return adopt();
    if (state != SnapshotState::kWriting || random.below(12) == 0) {
      cut_.reset();
      if (random.below(2) == 0) cut_ = log->cut();
      records_before_cut_ = state_.records.size();
      chunks_.clear();
      finished_ = false;
      return log->begin_snapshot();
    }
    if (finished_) return;
    for (uint64_t count = random.below(6); count > 0; --count) {
      log->add_snapshot_chunk(ByteView(chunks_.emplace_back(item())));
    }
    finished_ = random.below(3) != 0;
    if (finished_) log->finish_snapshot();
  }

  // A local snapshot has a cut from when it began. One from a peer replaces all records.
  void adopt() {
    state_.chunks = chunks_;
    state_.has_snapshot = true;
    const size_t dropped = cut_ ? records_before_cut_ : state_.records.size();
    state_.records.erase(state_.records.begin(), state_.records.begin() + dropped);
    const Cut from = cut_ ? *cut_ : log->cut();
    random.below(2) == 0 ? note(log->adopt_snapshot(from)) : write_group(from);
  }

  Contents state_;
  std::vector<std::pair<Ticket, Fingerprint>> history_;
  std::optional<Cut> cut_;
  size_t records_before_cut_ = 0;
  Strings chunks_;
  bool finished_ = false;
};

TEST(SealedLogProperty, AnHonestDiskNeverLosesWhatWasDurable) {
  for (uint64_t seed = 0; seed < seed_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Driver driver(seed);
    std::set<Fingerprint> acceptable = driver.ever_held;
    for (int life = 0; life < 8; ++life) {
      if (life > 0) driver.crash();
      ASSERT_NO_FATAL_FAILURE(driver.recover());
      ASSERT_EQ(acceptable.count(fingerprint(driver.contents)), 1U) << "life " << life;
      driver.work();
      acceptable = driver.acceptable();
    }
    driver.expect_healing();
  }
}

TEST(SealedLogProperty, AHostileDiskYieldsOnlyStatesOnceHeld) {
  for (uint64_t seed = 0; seed < seed_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Driver stranger(~seed);
    stranger.key = {2};
    stranger.recover();
    stranger.work();

    // Going back to a copy forks the history, so the copies include those of clones.
    Driver driver(seed);
    std::vector<sim::SimulatedDisk> copies = {stranger.disk};
    for (int life = 0; life < 10; ++life) {
      sim::Rng& random = driver.random;
      driver.crash();
      copies.push_back(driver.disk);
      if (random.below(3) == 0) driver.disk = copies[random.below(copies.size())];
      for (uint64_t count = random.below(3); count > 0; --count) {
        const auto kind = static_cast<sim::DiskDamage>(random.below(sim::kDiskDamageKinds));
        driver.disk.damage(kind, copies[random.below(copies.size())]);
      }
      const bool lying = life < 9 && random.below(3) == 0;
      driver.disk.behavior.lie = driver.disk.behavior.faked_sync = lying ? 0.1 : 0;
      ASSERT_NO_FATAL_FAILURE(driver.recover());
      ASSERT_EQ(driver.ever_held.count(fingerprint(driver.contents)), 1U) << "life " << life;
      driver.work();
    }
    driver.expect_healing();
  }
}

}  // namespace
}  // namespace stampede::sealed
