#include "host/transport/rdma/pairing.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace stampede::rdma {
namespace {

constexpr Micros kStepUs = 1000;
constexpr Micros kGreetingPeriodUs = 100'000;

class FakeConnection {
 public:
  explicit FakeConnection(uint64_t life) : ours_{life} {}

  const Offer& offer() const { return ours_; }
  uint64_t peer_life() const { return peer_life_; }
  void connect(const Offer& theirs) {
    EXPECT_EQ(peer_life_, 0U);
    peer_life_ = theirs.life;
    connecting_ = true;
  }
  bool connecting() const { return connecting_; }
  bool finish_connecting() { return std::exchange(connecting_, false); }
  void abandon() { broken_ = true; }
  bool broken() const { return broken_; }

 private:
  const Offer ours_;
  uint64_t peer_life_ = 0;
  bool connecting_ = false;
  bool broken_ = false;
};

// Two ends that greet as ReplicaLink does, over a network that delays, reorders and loses.
class Ends {
 public:
  explicit Ends(unsigned seed) : random_(seed) {
    restart(0);
    restart(1);
  }

  void run(Micros duration_us, bool faulty) {
    faulty_ = faulty;
    for (const Micros end = now_ + duration_us; now_ < end; now_ += kStepUs) {
      for (const size_t end_index : {0, 1}) {
        if (faulty) suffer(end_index);
        step(end_index);
      }
    }
  }

  bool are_paired() const {
    const FakeConnection* one = ends_[0]->writable();
    const FakeConnection* other = ends_[1]->writable();
    return one != nullptr && other != nullptr && one->peer_life() == other->offer().life &&
           other->peer_life() == one->offer().life;
  }

  uint64_t lives() const { return lives_; }

 private:
  struct Message {
    Terms terms;
    bool wants_answer = false;
  };

  bool one_in(unsigned count) { return random_() % count == 0; }

  void restart(size_t end) {
    ends_[end].emplace([this, end] {
      auto made = std::make_unique<FakeConnection>(++lives_);
      connections_[end] = made.get();
      return made;
    });
    greet(end, true);
  }

  void greet(size_t from, bool wants_answer) {
    if (faulty_ && one_in(3)) return;
    const Micros delay_us = one_in(4) ? random_() % (3 * kGreetingPeriodUs) : 0;
    inboxes_[1 - from].emplace(now_ + delay_us, Message{ends_[from]->terms(), wants_answer});
  }

  void suffer(size_t end) {
    if (one_in(500)) restart(end);
    if (one_in(200)) connections_[end]->abandon();
    if (one_in(300)) ends_[end]->hear({{random_()}, random_() % 2}, now_);
  }

  // Only the first end has packets to send, so only it greets unasked.
  void step(size_t end) {
    Pairing<FakeConnection>& pairing = *ends_[end];
    auto& inbox = inboxes_[end];
    while (!inbox.empty() && inbox.begin()->first <= now_) {
      const Message message = inbox.extract(inbox.begin()).mapped();
      if (pairing.hear(message.terms, now_) || message.wants_answer) greet(end, false);
    }
    if (pairing.replace_if_broken(now_)) greet(end, true);
    if (one_in(10) && pairing.finish_connecting()) greet(end, false);
    if (end == 0 && now_ % kGreetingPeriodUs == 0) greet(end, true);
  }

  std::mt19937_64 random_;
  Micros now_ = kStepUs;
  bool faulty_ = false;
  uint64_t lives_ = 0;
  std::array<std::optional<Pairing<FakeConnection>>, 2> ends_;
  std::array<FakeConnection*, 2> connections_{};
  std::array<std::multimap<Micros, Message>, 2> inboxes_;
};

TEST(Pairing, OnceFaultsEndBothEndsHoldOneConnectionAndKeepIt) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Ends ends(seed);
    ends.run(2'000'000, true);
    ends.run(5'000'000, false);
    const uint64_t lives = ends.lives();
    ASSERT_TRUE(ends.are_paired()) << "seed " << seed;
    ends.run(1'000'000, false);
    ASSERT_EQ(ends.lives(), lives) << "seed " << seed;
  }
}

TEST(Pairing, NewOffersCostOneConnectionInEachPause) {
  uint64_t lives = 0;
  Pairing<FakeConnection> pairing([&] { return std::make_unique<FakeConnection>(++lives); });
  for (Micros now = 0; now < 10 * Pairing<FakeConnection>::kReplacementPauseUs; now += 100) {
    pairing.hear({{1000 + now}}, now);
    pairing.finish_connecting();
  }
  EXPECT_EQ(lives, 1U + 10);
}

TEST(Pairing, AConnectionIsNeitherUsedNorReplacedWhileItConnects) {
  uint64_t lives = 0;
  Pairing<FakeConnection> pairing([&] { return std::make_unique<FakeConnection>(++lives); });
  pairing.hear({{1000}, pairing.terms().offer.life}, 0);
  EXPECT_EQ(pairing.readable(), nullptr);
  EXPECT_EQ(pairing.writable(), nullptr);
  EXPECT_EQ(pairing.terms().offer.life, 0U);
  EXPECT_FALSE(pairing.hear({{2000}}, 0));
  EXPECT_TRUE(pairing.finish_connecting());
  EXPECT_TRUE(pairing.replace_if_broken(0));
  EXPECT_EQ(pairing.terms().offer.life, 2U);
}

}  // namespace
}  // namespace stampede::rdma
