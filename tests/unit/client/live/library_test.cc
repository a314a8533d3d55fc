#include <gtest/gtest.h>
#include <poll.h>
#include <sys/wait.h>

#include <set>
#include <thread>

#include "tests/unit/client/live/live.h"

namespace stampede {
namespace {

TEST(Library, ThreadsShareOneClientAndEachWriteRunsOnce) {
  constexpr int kThreads = 4;
  constexpr int kPuts = 500;
  KvClient store(live_options());
  std::array<std::vector<KvClient::Future>, kThreads> futures;
  std::vector<std::thread> threads;
  for (auto& own : futures) {
    threads.emplace_back([&] {
      for (int i = 0; i < kPuts; ++i) own.push_back(store.put("shared", "x"));
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::set<kv::Revision> revisions;
  for (auto& own : futures) {
    for (KvClient::Future& future : own) revisions.insert(must(std::move(future)).revision);
  }
  EXPECT_EQ(revisions.size(), size_t{kThreads} * kPuts);
  EXPECT_EQ(must(store.get("shared")).entries.at(0).version, kThreads * kPuts);
}

TEST(Library, RunsInTheCallersLoopAndIsWokenByAnotherThread) {
  KvClient store(live_options(), Driver::kCaller);
  std::optional<std::string> value;
  std::thread::id ran_on;
  std::thread other([&] {
    store.put("loop", "mine", [&](Result<KvReply> /*put*/) {
      store.get("loop", [&](Result<KvReply> got) {
        ran_on = std::this_thread::get_id();
        value = must(std::move(got)).entries.at(0).value;
      });
    });
  });
  for (Micros away = store.poll(); !value; away = store.poll()) {
    pollfd readable{store.fd(), POLLIN};
    ::poll(&readable, 1, away == kNever ? -1 : static_cast<int>((away + 999) / 1000));
  }
  other.join();
  EXPECT_EQ(*value, "mine");
  EXPECT_EQ(ran_on, std::this_thread::get_id());
}

TEST(Library, AnswersOfManyPagesComeFromOneRevision) {
  constexpr size_t kKeys = 8;
  const std::string value(600'000, 'v');
  KvClient store(live_options());
  for (size_t i = 0; i < kKeys; ++i) must(store.put("big/" + std::to_string(i), value));
  EXPECT_EQ(must(store.range("big/", "big0")).entries.size(), kKeys);

  KvClient meddler(live_options());
  std::promise<void> scanned;
  size_t pages = 0;
  size_t intact = 0;
  store.scan("big/", false, [&](Result<KvReply> page) {
    if (++pages == 1) must(meddler.put("big/7", "changed"));
    const KvReply reply = must(std::move(page));
    for (const KvEntry& entry : reply.entries) intact += entry.value == value ? 1 : 0;
    if (!reply.more) scanned.set_value();
  });
  scanned.get_future().get();
  EXPECT_GT(pages, 1U);
  EXPECT_EQ(intact, kKeys);

  const KvReply gone =
      must(store.execute(kv::DeleteRange{ByteView("big/"), ByteView("big0"), true}));
  ASSERT_EQ(gone.entries.size(), kKeys);
  EXPECT_EQ(gone.entries.back().value, "changed");
}

TEST(Library, TheStoresRefusalsHaveNoEffect) {
  KvClient store(live_options());
  kv::Range old{ByteView("old")};
  old.revision = must(store.put("old", "1")).revision;
  const kv::Revision newest = must(store.del("old")).revision;
  EXPECT_EQ(must(store.execute(old)).entries.at(0).value, "1");
  must(store.compact(newest));
  EXPECT_EQ(store.execute(old).get().error().service_code, raw(kv::Error::kCompacted));
  EXPECT_EQ(store.put("", "no key").get().error().effect, Effect::kNone);
  const Error large = store.put("old", std::string(2 << 20, 'x')).get().error();
  EXPECT_EQ(large.cause, Cause::kTooLarge);
  EXPECT_EQ(large.effect, Effect::kNone);
}

TEST(Library, AFullQueueAndClosingAnswerEveryOperation) {
  ClientOptions options = live_options();
  options.core.max_queued_operations = 1;
  std::optional<KvClient> store(std::in_place, options, Driver::kCaller);
  KvClient::Future sent = store->put("closing", "sent");
  EXPECT_EQ(store->put("closing", "too many").get().error().cause, Cause::kOverloaded);
  store->poll();
  KvClient::Future unsent = store->put("closing", "unsent");
  store.reset();
  EXPECT_EQ(sent.get().error().effect, Effect::kUndecided);
  const Error error = unsent.get().error();
  EXPECT_EQ(error.cause, Cause::kClosed);
  EXPECT_EQ(error.effect, Effect::kNone);
}

TEST(Library, AForkedChildNeedsAClientOfItsOwn) {
  std::optional<KvClient> store(std::in_place, live_options());
  must(store->put("fork", "parent"));
  const pid_t child = fork();
  if (child == 0) {
    const bool refused = store->put("fork", "inherited").get().error().cause == Cause::kClosed;
    store.emplace(live_options(), Driver::kCaller);
    _exit(refused && store->poll_until(store->put("fork", "child")) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  const KvEntry entry = must(store->get("fork")).entries.at(0);
  EXPECT_EQ(entry.value, "child");
  EXPECT_EQ(entry.version, 2);
}

}  // namespace
}  // namespace stampede
