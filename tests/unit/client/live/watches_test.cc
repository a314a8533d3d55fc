#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "tests/unit/client/live/live.h"

namespace stampede {
namespace {

using Kind = WatchUpdate::Kind;
using Change = std::tuple<kv::Revision, std::string, bool>;  // And whether it is a delete.

struct Watcher {
  WatchOptions options;
  WatchId id{};
  unsigned refusal_odds = 0;  // It refuses one update in this many, if any.
  kv::Revision from = 0;
  std::vector<Change> got;
  size_t partial_updates = 0;
  bool partial = false;

  bool wants(const Change& change) const {
    const auto& [revision, key, deleted] = change;
    const bool inside =
        options.end.empty() ? key == options.key : key >= options.key && key < options.end;
    return inside && revision >= from && (deleted ? options.deletes : options.puts);
  }
};

class WatchesTest : public testing::Test {
 protected:
  Watcher& add(WatchOptions options, unsigned refusal_odds = 0) {
    Watcher& watcher = watchers_.emplace_back(Watcher{std::move(options), {}, refusal_odds});
    watcher.id = store_.watches().add(
        watcher.options, [&](const WatchUpdate& update) { return accept(watcher, update); });
    return watcher;
  }

  bool accept(Watcher& watcher, const WatchUpdate& update) {
    if (update.kind == Kind::kCreated) {
      watcher.from = watcher.options.start != 0 ? watcher.options.start : update.revision + 1;
      return true;
    }
    EXPECT_TRUE(update.kind == Kind::kEvents || update.error.cause == Cause::kClosed);
    if (watcher.refusal_odds != 0 && random_() % watcher.refusal_odds == 0) {
      paused_.push_back(watcher.id);
      return false;
    }
    for (const KvEvent* event : update.events) {
      watcher.got.emplace_back(event->entry.mod_revision, event->entry.key, event->deleted);
    }
    watcher.partial = update.partial;
    watcher.partial_updates += update.partial ? 1 : 0;
    return true;
  }

  void resume_all() {
    for (const WatchId id : std::exchange(paused_, {})) store_.watches().resume(id);
  }

  void put(const std::string& key, size_t size) {
    ++open_writes_;
    store_.put(key, std::string(size, 'v'), [this, key](Result<KvReply> reply) {
      changes_.emplace_back(must(std::move(reply)).revision, key, false);
      --open_writes_;
    });
  }

  void erase(const std::string& key, const std::string& end) {
    ++open_writes_;
    store_.execute(kv::DeleteRange{ByteView(key), ByteView(end), true},
                   [this](Result<KvReply> reply) {
                     const KvReply done = must(std::move(reply));
                     for (const KvEntry& entry : done.entries)
                       changes_.emplace_back(done.revision, entry.key, true);
                     --open_writes_;
                   });
  }

  template <class Condition>
  void poll_until(const Condition& condition) {
    while (!condition()) store_.poll(1000);
  }

  kv::Revision sync() {
    kv::Revision revision = 0;
    store_.watches().sync([&](Result<kv::Revision> synced) { revision = *synced; });
    poll_until([&] { return revision != 0; });
    return revision;
  }

  void expect_every_change_once() {
    poll_until([&] { return open_writes_ == 0; });
    const kv::Revision last = sync();
    for (const Watcher& watcher : watchers_) {
      poll_until([&] {
        resume_all();
        return store_.watches().progress(watcher.id) >= last;
      });
    }
    std::sort(changes_.begin(), changes_.end());
    for (const Watcher& watcher : watchers_) {
      std::vector<Change> wanted;
      for (const Change& change : changes_) {
        if (watcher.wants(change)) wanted.push_back(change);
      }
      ASSERT_TRUE(watcher.got == wanted) << "watch " << raw(watcher.id) << " got "
                                         << watcher.got.size() << " of " << wanted.size();
      ASSERT_FALSE(watcher.partial);
    }
  }

  std::mt19937 random_{1};
  std::deque<Watcher> watchers_;
  std::vector<WatchId> paused_;
  std::vector<Change> changes_;
  size_t open_writes_ = 0;
  KvClient store_{live_options(), Driver::kCaller};
};

TEST_F(WatchesTest, WatchesThatComeLateAndPauseGetEveryChangeOnce) {
  const kv::Revision first = sync() + 1;
  const auto key = [&] { return "mixed/" + std::to_string(10 + random_() % 20); };
  for (int step = 0; step < 2000; ++step) {
    if (step % 10 == 0) {
      WatchOptions options{key(), random_() % 2 == 0 ? "" : "mixed/3"};
      options.start = random_() % 2 == 0 ? 0 : first + static_cast<int64_t>(random_() % 1000);
      options.previous = random_() % 4 == 0;
      options.puts = random_() % 4 != 0;
      add(options, random_() % 2 == 0 ? 0 : 4);
    }
    random_() % 8 == 0 ? erase(key(), key()) : put(key(), random_() % 64 == 0 ? 150'000 : 10);
    if (random_() % 100 == 0) resume_all();
    poll_until([&] { return open_writes_ < 16; });
  }
  expect_every_change_once();
}

TEST_F(WatchesTest, ARevisionLargerThanAPageComesInMarkedParts) {
  for (int i = 0; i < 8; ++i) put("wide/" + std::to_string(i), 600'000);
  poll_until([&] { return open_writes_ == 0; });
  const Watcher& all = add({"wide/", "wide0", 0, true});
  add({"wide/", "wide0", 0, true}, 2);
  add({"wide/0"});
  poll_until([&] { return all.from != 0; });
  erase("wide/", "wide0");
  expect_every_change_once();
  EXPECT_GT(all.partial_updates, 0U);
}

TEST_F(WatchesTest, TenThousandWatchesShareTheirReads) {
  constexpr int kWatches = 10'000;
  const uint64_t packets_before = store_.client().status().packets_sent;
  for (int i = 0; i < kWatches; ++i) add({"many/" + std::to_string(i % 5000)});
  poll_until([&] { return watchers_.back().from != 0; });
  for (int i = 0; i < 50; ++i) put("many/" + std::to_string(i * 100), 10);
  expect_every_change_once();
  EXPECT_LT(store_.client().status().packets_sent - packets_before, kWatches / 2U);
}

TEST_F(WatchesTest, ACancelledWatchIsSilentAndABadOneFailsAlone) {
  Watches& watches = store_.watches();
  size_t calls = 0;
  watches.add({"cancel"}, [&](const WatchUpdate& update) {
    if (update.kind == Kind::kEvents) watches.cancel(update.id);
    return ++calls != 0;
  });
  std::optional<Kind> backwards;
  watches.add({"b", "a"}, [&](const WatchUpdate& update) { return bool(backwards = update.kind); });
  add({"cancel"});
  poll_until([&] { return backwards.has_value(); });
  for (int i = 0; i < 2; ++i) {
    put("cancel", 1);
    expect_every_change_once();
  }
  store_.close();
  EXPECT_EQ(calls, 2U);
  EXPECT_EQ(backwards, Kind::kFailed);
}

}  // namespace
}  // namespace stampede
