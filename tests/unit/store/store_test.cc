// Limits, bad input, a hostile host, and the stored format.
#include <gtest/gtest.h>
#include <malloc.h>

#include "enclave/store/siphash.h"
#include "enclave/wire/limits.h"
#include "tests/unit/store/fixture.h"

namespace stampede::test {
namespace {

using kv::Error;

class StoreTest : public testing::Test {
 protected:
  Store& open() { return *(store = make_store(settings, host, host)); }

  // Distinct keys that do not arrive in order.
  static std::string key(uint32_t number) { return std::to_string(number * 2654435761U); }

  void fill(uint32_t keys, size_t value_bytes) {
    const std::string value(value_bytes, 'v');
    for (uint32_t i = 0; i < keys; ++i) {
      result_of(*store, kv::encode_operation(kv::Put{view(key(i)), view(value)}));
      store->commit_to(store->version());
    }
  }

  void expect_fault_on_reading(const char* key) {
    EXPECT_EQ(store->fault(), nullptr);
    EXPECT_EQ(result_of(*store, kv::encode_operation(kv::Range{view(key)})), Bytes());
    EXPECT_STREQ(store->fault(), "a value in host memory was altered");
  }

  Bytes& only_region() {
    EXPECT_EQ(host.regions.size(), 1U);
    return host.regions.begin()->second;
  }

  StoreSettings settings;
  TestHost host;
  std::unique_ptr<Store> store;
};

// A value of 16 bytes and its tag fill a slot.
constexpr std::string_view kSecret = "a secret of 16 B";
constexpr size_t kSlot = 32;

TEST_F(StoreTest, HostMemoryShowsNoKeyOrValue) {
  put(open(), "the key", kSecret);
  put(*store, "the other key", kSecret);
  const ByteView memory = only_region();
  EXPECT_EQ(memory.text().find("secret"), std::string::npos);
  EXPECT_EQ(memory.text().find("key"), std::string::npos);
  EXPECT_NE(memory.sub(0, 16), memory.sub(kSlot, 16));
}

TEST_F(StoreTest, AnyAlteredByteIsAFault) {
  for (size_t i = 0; i < kSlot; ++i) {
    put(open(), "a", kSecret);
    only_region()[i] ^= 1;
    expect_fault_on_reading("a");
  }
}

TEST_F(StoreTest, SwappedValuesAreAFault) {
  put(open(), "a", kSecret);
  put(*store, "b", kSecret);
  std::swap_ranges(&only_region()[0], &only_region()[kSlot], &only_region()[kSlot]);
  expect_fault_on_reading("b");
}

TEST_F(StoreTest, AValueRevertedToAnUndoneWriteIsAFault) {
  result_of(open(), kv::encode_operation(kv::Put{view("a"), view(kSecret)}));
  const Bytes old = only_region();
  store->undo_to(StateMachine::Version{0});
  put(*store, "a", "same slot, newer");
  std::copy(old.begin(), old.end(), only_region().begin());
  expect_fault_on_reading("a");
}

TEST_F(StoreTest, AnotherStoresValueIsAFault) {
  put(open(), "a", kSecret);
  const Bytes old = only_region();
  put(open(), "a", kSecret);
  std::copy(old.begin(), old.end(), only_region().begin());
  expect_fault_on_reading("a");
}

TEST_F(StoreTest, SnapshottingAnAlteredValueIsAFault) {
  put(open(), "a", kSecret);
  only_region()[0] ^= 1;
  Bytes chunk;
  store->snapshot()->next(1000, chunk);
  EXPECT_NE(store->fault(), nullptr);
}

TEST_F(StoreTest, WithheldMemoryIsAFaultAndNoResult) {
  host.withholds = true;
  EXPECT_EQ(result_of(open(), kv::encode_operation(kv::Put{view("a"), view("1")})), Bytes());
  EXPECT_STREQ(store->fault(), "the host has no memory left for values");
}

TEST_F(StoreTest, BadOperationsAreRefusedAndChangeNothing) {
  const Digest before = open().hash();
  const ByteView a = view("a");
  kv::Range bad_sort{a};
  bad_sort.order = kv::SortOrder{3};
  EXPECT_EQ(error_of(*store, bad_sort), Error::kInvalidSort);
  EXPECT_EQ(error_of(*store, kv::Range{}), Error::kEmptyKey);
  EXPECT_EQ(error_of(*store, kv::DeleteRange{}), Error::kEmptyKey);
  EXPECT_EQ(error_of(*store, kv::Txn{{kv::Compare{}}}), Error::kEmptyKey);
  EXPECT_EQ(error_of(*store, kv::Put{a, a, false, true}), Error::kValueProvided);
  EXPECT_EQ(error_of(*store, kv::Txn{{}, {kv::Put{a}, kv::Compact{1}}}), Error::kMalformed);
  EXPECT_EQ(put(*store, "", "v"), Error::kEmptyKey);
  EXPECT_EQ(put(*store, std::string(kv::kMaxKeyBytes + 1, 'k'), ""), Error::kKeyTooLarge);
  EXPECT_EQ(put(*store, "a", std::string(kMaxOperationBytes, 'v')), Error::kMalformed);

  const Bytes write = kv::encode_operation(kv::Txn{{{a}}, {kv::Put{a, a}}, {kv::Range{a}}});
  Bytes result;
  store->query(write, result);
  EXPECT_EQ(kv::Pager(write, result).result().error, Error::kNotReadOnly);
  for (size_t size = 0; size < write.size(); ++size) {
    result = result_of(*store, ByteView(write).sub(0, size));
    EXPECT_EQ(result, (Bytes{3, raw(Error::kMalformed), 1}));
  }
  EXPECT_EQ(store->hash(), before);
}

TEST_F(StoreTest, NestedTransactionsShareEtcdsLimitOf128) {
  const kv::Range get{view("a")};
  const auto with_nested = [&](size_t outer, size_t inner) {
    kv::Txn txn{{}, std::vector<kv::Operation>(outer, get)};
    txn.success[0] = kv::Txn{{}, std::vector<kv::Operation>(inner, get)};
    return error_of(open(), txn);
  };
  EXPECT_EQ(with_nested(128, 0), Error::kNone);
  EXPECT_EQ(with_nested(129, 0), Error::kTooManyOps);
  EXPECT_EQ(with_nested(28, 100), Error::kNone);
  EXPECT_EQ(with_nested(29, 100), Error::kTooManyOps);

  for (const auto& [depth, error] :
       {std::pair{128, Error::kNone}, {129, Error::kTooManyOps}, {400'000, Error::kTooManyOps}}) {
    Bytes deep;
    for (int i = 0; i < depth; ++i) append(deep, Bytes{3, 2, 1});
    append(deep, kv::encode_operation(get));
    EXPECT_EQ(kv::Pager(deep, result_of(*store, deep)).result().error, error) << depth;
  }
}

TEST_F(StoreTest, TheLargestValuesComeInBoundedPages) {
  const std::string value(3 << 19, 'v');
  open();
  for (const char* key : {"a", "b", "c"}) ASSERT_EQ(put(*store, key, value), Error::kNone);
  const Bytes operation =
      kv::encode_operation(kv::Txn{{},
                                   {everything(), kv::Put{view("a"), view("new"), true},
                                    kv::DeleteRange{view("b"), view("d"), true}}});
  const Bytes first = result_of(*store, operation);
  EXPECT_LT(first.size(), 2U << 20);
  kv::Pager pager(operation, first);
  put(*store, "c", "written between pages");
  EXPECT_EQ(follow(*store, pager), 5U);
  const std::vector<kv::Result>& results = pager.result().results;
  const std::string rest = "=" + value + " ";
  EXPECT_TRUE(listing(results.at(0)) == "a" + rest + "b" + rest + "c" + rest);
  EXPECT_TRUE(listing(results.at(1)) == "a" + rest);
  EXPECT_TRUE(listing(results.at(2)) == "b" + rest + "c" + rest);
}

TEST_F(StoreTest, SkipCountStopsAtTheLimit) {
  settings.page_keys = 4;
  open();
  for (const char* key : {"a", "b", "c", "d", "e", "f"}) put(*store, key, "1");
  const Bytes scan = kv::encode_operation(kv::Range{view("a"), view("z"), 2, 0, true});
  const kv::Pager pager(scan, result_of(*store, scan));
  EXPECT_TRUE(pager.done());
  EXPECT_TRUE(pager.result().more);
  EXPECT_EQ(listing(pager.result()), "a=1 b=1 ");
}

TEST_F(StoreTest, ALargeDeleteIsRefusedWholeOrDoneInSteps) {
  settings.atomic_keys = 700;
  settings.page_keys = 500;
  settings.history_bytes = 400'000;
  open();
  fill(5000, 3);
  const std::string all = listing(run(*store, everything())->result());
  EXPECT_EQ(error_of(*store, kv::DeleteRange{view(kZero), view(kZero)}), Error::kTooMuchWork);
  EXPECT_EQ(store->usage().keys, 5000U);

  std::string deleted;
  for (Bytes from{0}; !from.empty();) {
    const auto step = run(*store, kv::DeleteRange{from, view(kZero), true, true});
    EXPECT_LE(step->result().count, 700);
    deleted += listing(step->result());
    from = step->result().resume_key.copy();
  }
  EXPECT_TRUE(deleted == all);
  EXPECT_EQ(store->usage().keys, 0U);
}

TEST_F(StoreTest, KeysStayInOrderThroughGrowthAndShrinkage) {
  settings.history_bytes = 0;
  open();
  std::set<std::string> expected;
  std::minstd_rand random;
  for (const uint32_t put_percent : {90, 3, 70, 10}) {
    for (int i = 0; i < 8000; ++i) {
      const std::string name = key(random() % 3000);
      if (random() % 100 < put_percent) {
        put(*store, name, "");
        expected.insert(name);
      } else {
        ASSERT_EQ(run(*store, kv::DeleteRange{view(name)})->result().count, expected.erase(name));
      }
    }
    std::string wanted;
    for (const std::string& name : expected) wanted += name + "= ";
    ASSERT_TRUE(listing(run(*store, everything())->result()) == wanted);
  }
}

TEST_F(StoreTest, AFullEnclaveRefusesNewKeysWithinItsHeap) {
  settings.resident_bytes = 2 << 20;
  settings.history_bytes = 1 << 20;
  const auto heap = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const size_t heap_before = heap();
  open();
  fill(12'000, 1);
  EXPECT_LE(heap() - heap_before, settings.resident_bytes + settings.history_bytes + host.bytes);
  EXPECT_EQ(put(*store, "one key more", ""), Error::kNoKeySpace);
  EXPECT_EQ(put(*store, key(1), "overwritten"), Error::kNone);
  EXPECT_EQ(error_of(*store, kv::Compact{store->usage().revision}), Error::kNone);
  EXPECT_EQ(error_of(*store, kv::DeleteRange{view("1"), view("2")}), Error::kNone);
  EXPECT_EQ(put(*store, "one key more", ""), Error::kNone);
}

TEST_F(StoreTest, HostMemoryFollowsTheDataWhenValueSizesChange) {
  settings.history_bytes = 100'000;
  open();
  for (const size_t size : {1000, 40, 600, 3000, 200, 100}) {
    fill(2000, size);
    // A few of each size stay, scattered among those that the next round frees.
    for (uint32_t i = 0; i < 2000; i += 200) {
      put(*store, key(i), std::string(size, 'w'));
      put(*store, std::to_string(size) + "/" + key(i), std::string(size, 'k'));
    }
    const StoreUsage usage = store->usage();
    EXPECT_LT(host.bytes, 2 * (usage.quota_bytes + usage.history_bytes) + 200'000) << size;
  }
  store->hash();
  EXPECT_EQ(store->fault(), nullptr);
}

TEST_F(StoreTest, AStalledReaderStaysExactAndHoldsOneCopyAtMost) {
  settings.history_bytes = 100'000;
  open();
  fill(1000, 300);
  const Digest hash = store->hash();
  const auto reader = store->snapshot();
  Bytes chunk;
  reader->next(20'000, chunk);
  fill(1000, 299);
  const size_t after_one_round = host.bytes;
  for (const size_t size : {298, 297, 296}) fill(1000, size);
  EXPECT_EQ(host.bytes, after_one_round);

  const auto copy = make_store(settings, host, host);
  do {
    ASSERT_LT(chunk.size(), 21'000U);
    ASSERT_TRUE(copy->restore(chunk));
    chunk.clear();
  } while (reader->next(20'000, chunk));
  EXPECT_TRUE(copy->finish_restore());
  EXPECT_EQ(copy->hash(), hash);
}

TEST_F(StoreTest, TheSnapshotFormatIsAsDocumented) {
  // Put a=1, grant lease 9 for 5 seconds, put b=2 with it, delete a, compact at 3.
  Bytes stored = encode(uint8_t{1}, StoreUsage{4, 3, 1, 2, 513, 706, 1}, uint64_t{2}, uint64_t{4},
                        uint64_t{2});
  for (const Bytes& item : {Bytes{44, 1, 5, 9}, Bytes{31, 1, 'a', 2, 2, 1, 1, '1'},
                            Bytes{63, 1, 'b', 3, 3, 1, 1, '2', 9}, Bytes{5, 1, 'a', 4}}) {
    append(stored, item);
  }
  ASSERT_TRUE(open().restore(stored));
  ASSERT_TRUE(store->finish_restore());
  EXPECT_EQ(listing(run(*store, everything())->result()), "b=2 ");
  EXPECT_EQ(listing(run(*store, kv::Range{view("a"), view("z"), 0, 3})->result()), "a=1 b=2 ");
  Bytes written;
  store->snapshot()->next(1000, written);
  EXPECT_EQ(written, stored);

  for (size_t size = 0; size < stored.size(); ++size) {
    EXPECT_FALSE(open().restore(ByteView(stored).sub(0, size)) && store->finish_restore()) << size;
  }
  stored[0] = 2;
  EXPECT_FALSE(open().restore(stored));
}

TEST_F(StoreTest, AWatchFromTheCompactionRevisionSeesItsDelete) {
  put(open(), "a", "1");
  run(*store, kv::DeleteRange{view("a")});
  run(*store, kv::Compact{3});
  store->maintain();
  std::vector<int64_t> versions;
  kv::for_each_item<kv::Event>(
      run(*store, kv::Events{view("a"), {}, 3})->result().items,
      [&](const kv::Event& event) { versions.push_back(event.current.version); });
  EXPECT_EQ(versions, std::vector<int64_t>{0});
  const auto too_old = run(*store, kv::Events{view("a"), {}, 2});
  EXPECT_EQ(too_old->result().error, Error::kCompacted);
  EXPECT_EQ(too_old->result().compacted, 3);
}

TEST_F(StoreTest, TheHashOfARevisionIgnoresPagesAndLaterWrites) {
  kv::Range range = everything();
  range.hash_only = true;
  open();
  fill(20, 5);
  const uint64_t hash = run(*store, range)->result().hash;
  settings.page_keys = 3;
  open();
  fill(20, 5);
  put(*store, key(7), "other");
  EXPECT_NE(run(*store, range)->result().hash, hash);
  range.revision = 21;
  EXPECT_EQ(run(*store, range)->result().hash, hash);
}

TEST_F(StoreTest, StatusAndWorkFollowTheData) {
  open();
  fill(100, 2560);
  const auto status = run(*store, kv::Status{});
  EXPECT_EQ(status->result().count, 100);
  EXPECT_EQ(status->result().used_bytes, store->usage().quota_bytes);
  EXPECT_EQ(status->result().quota_bytes, settings.quota_bytes);

  const uint64_t before = store->work();
  run(*store,
      kv::Txn{
          {{view(kZero), kv::CompareTarget::kValue, kv::Relation::kGreater, 0, {}, view(kZero)}}});
  EXPECT_GE(store->work() - before, 100U * 11);
}

TEST(StoreSettings, ZeroBudgetsAreRefused) {
  StoreSettings settings;
  EXPECT_EQ(store_settings_error(settings), nullptr);
  settings.page_keys = 0;
  EXPECT_NE(store_settings_error(settings), nullptr);
}

TEST(Kv, PrefixEndCarriesAndOpens) {
  EXPECT_EQ(kv::prefix_end(view("ab")), (Bytes{'a', 'c'}));
  EXPECT_EQ(kv::prefix_end(view("a\xff")), Bytes{'b'});
  EXPECT_EQ(kv::prefix_end(view("\xff")), Bytes{0});
}

// From the SipHash paper's appendix A, and the first of its reference code's vectors.
TEST(SipHash, MatchesPublishedVectors) {
  const store::SipKey key{0x0706050403020100, 0x0f0e0d0c0b0a0908};
  EXPECT_EQ(store::siphash(key, Bytes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14}),
            0xa129ca6149be45e5U);
  EXPECT_EQ(store::siphash(key, {}), 0x726fdb47dd0e0e31U);
}

}  // namespace
}  // namespace stampede::test
