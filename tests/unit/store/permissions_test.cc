// A limited client sends random operations to two stores that differ only in what it may not read.
// It must get the same bytes from both, change nothing that it may not write, and be refused
// exactly when an oracle that tries every key says so.
#include <gtest/gtest.h>

#include <cstdlib>

#include "enclave/grant.h"
#include "tests/unit/store/generator.h"

namespace stampede::test {
namespace {

using governing::Permission;
using kv::Error;
using Permissions = std::vector<Permission>;

constexpr ClientId kAlice{(1U << 31) + 1};
constexpr ClientId kBob{(1U << 31) + 2};

Permission may(std::string_view prefix, bool read, bool write) {
  return {{}, view(prefix).copy(), read, write};
}

Bytes result_within(Store& store, const Grant& grant, const kv::Operation& operation) {
  Bytes result;
  store.apply_within(grant, kv::encode_operation(operation), result);
  return result;
}

kv::Result decoded(const Bytes& bytes) {
  kv::Result result;
  EXPECT_TRUE(kv::decode_result(bytes, result));
  return result;
}

// The generator's keys, and those at which a prefix of its can end.
const std::vector<std::string>& all_keys() {
  static const std::vector<std::string> keys = [] {
    std::vector<std::string> made{""};
    for (size_t i = 0; made[i].size() < 3; ++i) {
      for (const char next : {'\0', '\1', 'a', 'b', 'c', '\xff'}) made.push_back(made[i] + next);
    }
    return std::vector(made.begin() + 1, made.end());
  }();
  return keys;
}

struct Oracle {
  using Right = bool Permission::*;
  static constexpr Right kRead = &Permission::read;
  static constexpr Right kWrite = &Permission::write;

  bool has(Right right, std::string_view key) const {
    for (const Permission& each : permissions) {
      if (each.*right && key.rfind(ByteView(each.prefix).text(), 0) == 0) return true;
    }
    return false;
  }

  bool has(Right right, ByteView first, ByteView end) const {
    if (!has(right, first.text())) return false;
    if (end.empty()) return true;
    for (const std::string& key : all_keys()) {
      const bool inside = key >= first.text() && (end.text() == kZero || key < end.text());
      if (inside && !has(right, key)) return false;
    }
    return true;
  }

  bool allows(const kv::Operation& operation) const {
    if (const auto* op = std::get_if<kv::Range>(&operation)) return has(kRead, op->key, op->end);
    if (const auto* op = std::get_if<kv::Events>(&operation)) {
      return op->readable_only || has(kRead, op->key, op->end);
    }
    if (const auto* op = std::get_if<kv::Put>(&operation)) {
      const bool blind = !op->previous && !op->ignore_value && !op->ignore_lease;
      return has(kWrite, op->key.text()) && (blind || has(kRead, op->key.text()));
    }
    if (const auto* op = std::get_if<kv::DeleteRange>(&operation)) {
      return has(kWrite, op->key, op->end) && (!op->previous || has(kRead, op->key, op->end));
    }
    bool all = !std::holds_alternative<kv::Compact>(operation);
    if (const auto* op = std::get_if<kv::Txn>(&operation)) {
      for (const kv::Compare& compare : op->compares) all &= has(kRead, compare.key, compare.end);
      for (const kv::Operation& part : op->success) all &= allows(part);
      for (const kv::Operation& part : op->failure) all &= allows(part);
    } else if (const auto* op = std::get_if<kv::LeaseGrant>(&operation)) {
      all = false;
      for (const Permission& each : permissions) all |= each.write && op->id == 0;
    }
    return all;
  }

  Permissions permissions;
};

using Reached = std::map<std::string, int>;

class Twins {
 public:
  Twins(uint64_t seed, Reached& reached) : dice_(seed), reached_(reached) {
    for (uint32_t i = 1 + dice_.below(6); i > 0; --i) {
      const size_t length = dice_.one_in(20) ? 0 : 1 + dice_.one_in(3);
      oracle_.permissions.push_back(
          may(generator_.key().text().substr(0, length), !dice_.one_in(4), !dice_.one_in(4)));
    }
    StoreSettings settings;
    if (dice_.one_in(2)) settings.page_keys = 1 + dice_.below(6);
    if (dice_.one_in(4)) settings.atomic_keys = 2 + dice_.below(4);
    generator_.leases = {0, 1, 2};
    for (const int side : {0, 1}) {
      Store& store = *(stores_[side] = make_store(settings, host_, host_));
      run(store, kv::LeaseGrant{5, 1 + side});
      const Grant bob({kBob, {may("", true, true)}});
      generator_.leases.push_back(decoded(result_within(store, bob, kv::LeaseGrant{5})).lease);
      others_leases_[side] = {1 + side, generator_.leases.back()};
    }
  }

  void step() { dice_.one_in(3) ? write_as_owner() : send_as_limited(); }

 private:
  // One change in each store, so that their revisions agree.
  void write_as_owner() {
    const std::string key(generator_.key().text());
    const std::string other(generator_.key().text());
    const auto hidden = [this](const std::string& each) {
      return !oracle_.has(Oracle::kRead, each) && !oracle_.has(Oracle::kWrite, each);
    };
    const bool apart = hidden(key) && hidden(other);
    for (const int side : {0, 1}) {
      const std::string value(oracle_.has(Oracle::kRead, key) ? 1 : 1 + side, 'p');
      const kv::Put plain{view(apart && side == 1 ? other : key), view(value)};
      kv::Put leased = plain;
      if (apart) leased.lease = 1 + side;
      if (error_of(*stores_[side], leased) != Error::kNone) run(*stores_[side], plain);
    }
  }

  kv::Operation choose() {
    kv::Operation operation = generator_.next(stores_[0]->usage());
    if (auto* range = std::get_if<kv::Range>(&operation)) range->hash_only = dice_.one_in(8);
    if (auto* erase = std::get_if<kv::DeleteRange>(&operation)) erase->partial = dice_.one_in(2);
    if (auto* events = std::get_if<kv::Events>(&operation)) events->readable_only = dice_.one_in(2);
    if (!dice_.one_in(6)) return operation;
    const std::array<kv::Operation, 4> others{kv::Status{}, kv::LeaseList{}, kv::LeaseGrant{5},
                                              kv::LeaseTimeToLive{generator_.lease(), true}};
    return others[dice_.below(others.size())];
  }

  void send_as_limited() {
    const Grant grant({kAlice, oracle_.permissions});
    const kv::Operation operation = choose();
    const std::string before = out_of_reach();
    const Bytes bytes = result_within(*stores_[0], grant, operation);
    ASSERT_EQ(bytes, result_within(*stores_[1], grant, operation));
    ASSERT_EQ(out_of_reach(), before);

    const kv::Result result = decoded(bytes);
    if (result.error == Error::kDuplicateKey) return;
    ASSERT_EQ(result.error != Error::kPermissionDenied, oracle_.allows(operation));
    if (result.error == Error::kNone && std::holds_alternative<kv::LeaseGrant>(operation)) {
      generator_.leases.push_back(result.lease);
    }
    if (std::holds_alternative<kv::Events>(operation)) {
      kv::for_each_item<kv::Event>(result.items,
                                   [this](const kv::Event& event) { shown(event.current.key); });
    } else {
      check_shown(result);
    }
    ++reached_[std::to_string(operation.index()) + ": " + kv::describe(result.error)];
  }

  void check_shown(const kv::Result& result) {
    shown(result.next_key);
    shown(result.resume_key);
    kv::for_each_item(result.items, [this](const kv::KeyValue& item) { shown(item.key); });
    for (const kv::Result& part : result.results) check_shown(part);
  }
  void shown(ByteView key) { EXPECT_TRUE(key.empty() || oracle_.has(Oracle::kRead, key.text())); }

  // The keys that the client may not write, others' leases, and how far the history goes back.
  std::string out_of_reach() {
    Store& store = *stores_[0];
    Bytes state = encode(store.usage().compacted);
    kv::for_each_item(run(store, everything())->result().items, [&](const kv::KeyValue& item) {
      if (!oracle_.has(Oracle::kWrite, item.key.text())) Writer{state}(item);
    });
    for (const kv::LeaseId lease : others_leases_[0]) {
      const auto answer = run(store, kv::LeaseTimeToLive{lease});
      Writer{state}(answer->result().error, answer->result().count);
    }
    return std::string(ByteView(state).text());
  }

  Dice dice_;
  Reached& reached_;
  Generator generator_{dice_};
  Oracle oracle_;
  TestHost host_;
  std::array<std::unique_ptr<Store>, 2> stores_;
  std::array<std::vector<kv::LeaseId>, 2> others_leases_;
};

TEST(Permissions, NothingOutsideAGrantIsToldOrChanged) {
  const char* asked = std::getenv("STAMPEDE_STORE_SEEDS");
  const uint64_t seeds = asked != nullptr ? std::strtoull(asked, nullptr, 10) : 40;
  Reached reached;
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    Twins twins(seed, reached);
    for (int step = 0; step < 120; ++step) {
      twins.step();
      ASSERT_FALSE(HasFailure()) << "seed " << seed << ", step " << step;
    }
  }
  const auto count = [&](const kv::Operation& kind, Error error) {
    return reached[std::to_string(kind.index()) + ": " + kv::describe(error)];
  };
  for (const kv::Operation& kind : std::vector<kv::Operation>{
           kv::Range{}, kv::Put{}, kv::DeleteRange{}, kv::Txn{}, kv::Events{}, kv::LeaseGrant{}}) {
    EXPECT_GT(count(kind, Error::kNone), 0) << kind.index();
    EXPECT_GT(count(kind, Error::kPermissionDenied), 0) << kind.index();
  }
  for (const kv::Operation& kind : std::vector<kv::Operation>{
           kv::Put{}, kv::LeaseRevoke{}, kv::LeaseRenew{}, kv::LeaseTimeToLive{}}) {
    EXPECT_GT(count(kind, Error::kNone), 0) << kind.index();
    EXPECT_GT(count(kind, Error::kLeaseNotFound), 0) << kind.index();
  }
}

TEST(Permissions, AdjacentPrefixesJoinAndARangeMayEndWhereTheyDo) {
  const Grant grant({kAlice,
                     {may("b", true, false), may("a", true, false), may("ab", true, false),
                      may("d", true, false), may("\xff", true, false)}});
  EXPECT_TRUE(grant.readable.covers(view("a"), view("c")));
  EXPECT_FALSE(grant.readable.covers(view("a"), view(std::string_view("c\0", 2))));
  EXPECT_FALSE(grant.readable.covers(view("c")));
  EXPECT_FALSE(grant.readable.covers(view("b"), view("e")));
  EXPECT_FALSE(grant.readable.covers(view("d"), view(kZero)));
  EXPECT_TRUE(grant.readable.covers(view("\xff"), view(kZero)));
  EXPECT_FALSE(grant.writable.covers(view("a")));
}

TEST(Permissions, ALeaseKeepsItsOwnerAndTakesOnlyItsKeys) {
  TestHost host;
  const auto first = make_store({}, host, host);
  const Grant alice({kAlice, {may("a", true, true)}});
  const Grant bob({kBob, {may("a", true, true)}});
  const kv::LeaseId lease = decoded(result_within(*first, alice, kv::LeaseGrant{5})).lease;
  EXPECT_EQ(error_of(*first, kv::LeaseRenew{lease}), Error::kNone);
  const StateMachine::Version version = first->version();
  result_within(*first, alice, kv::LeaseRevoke{lease});
  first->undo_to(version);

  const auto restored = make_store({}, host, host);
  const auto reader = first->snapshot();
  for (Bytes chunk; reader->next(1024, chunk); chunk.clear()) ASSERT_TRUE(restored->restore(chunk));
  ASSERT_TRUE(restored->finish_restore());
  for (Store* store : {first.get(), restored.get()}) {
    const kv::Put attach{view("a"), {}, false, false, lease};
    EXPECT_EQ(error_of(*store, attach), Error::kLeaseReserved);
    EXPECT_EQ(decoded(result_within(*store, bob, attach)).error, Error::kLeaseNotFound);
    EXPECT_EQ(decoded(result_within(*store, alice, attach)).error, Error::kNone);
    EXPECT_TRUE(decoded(result_within(*store, bob, kv::LeaseList{})).items.empty());
    EXPECT_FALSE(decoded(result_within(*store, alice, kv::LeaseList{})).items.empty());
    EXPECT_EQ(run(*store, kv::LeaseRevoke{lease})->result().count, 1);
    EXPECT_TRUE(decoded(result_within(*store, alice, kv::LeaseList{})).items.empty());
  }
}

}  // namespace
}  // namespace stampede::test
