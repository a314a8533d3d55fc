#include "enclave/boundary/ring.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>

namespace stampede {
namespace {

class RingTest : public testing::Test {
 protected:
  static constexpr size_t kCapacity = 1024;

  void poke(size_t offset, uint64_t value) { std::memcpy(&bytes[offset], &value, sizeof value); }

  void send(size_t size) {
    ASSERT_TRUE(writer.push({RecordKind::kPacket}, Bytes(size, 1)));
    writer.publish();
  }

  Bytes bytes = Bytes(RingMemory::bytes_for(kCapacity));
  RingWriter writer{{bytes.data(), kCapacity}};
  RingReader reader{{bytes.data(), kCapacity}};
};

TEST_F(RingTest, BehavesAsAQueueUnderAnyInterleaving) {
  std::mt19937 random(1);
  std::deque<std::pair<uint64_t, Bytes>> expected;
  size_t delivered = 0;
  for (uint64_t turn = 0; turn < 50'000; ++turn) {
    const Bytes payload(random() % 300, static_cast<uint8_t>(turn));
    const ByteView view = payload;
    const size_t cut = random() % (payload.size() + 1);
    if (writer.push({RecordKind::kPacket, 7, turn}, view.sub(0, cut), view.sub(cut))) {
      expected.emplace_back(turn, payload);
    }
    if (random() % 2 != 0) writer.publish();
    if (random() % 2 != 0) writer.refresh();
    if (random() % 2 != 0) reader.refresh();
    for (auto record = reader.peek(); record && random() % 4 != 0; record = reader.peek()) {
      ASSERT_EQ(record->label.detail, 7);
      ASSERT_EQ(std::pair(record->label.word, record->payload().copy()), expected.front());
      expected.pop_front();
      reader.pop(*record);
      ++delivered;
    }
    if (random() % 2 != 0) reader.publish();
  }
  EXPECT_FALSE(reader.broken() || writer.broken());
  EXPECT_GT(delivered, 5000U);
}

TEST_F(RingTest, AFullRingRefusesAndLosesNothing) {
  send(kCapacity - RingMemory::kHeaderBytes);
  EXPECT_FALSE(writer.push({RecordKind::kTick}));
  reader.refresh();
  EXPECT_EQ(reader.peek()->size, kCapacity - RingMemory::kHeaderBytes);
}

TEST_F(RingTest, ALengthThatChangesAfterItWasReadIsNotReadAgain) {
  send(100);
  reader.refresh();
  const RingRecord record = *reader.peek();
  poke(RingMemory::kRecordsOffset, UINT32_MAX);
  poke(RingMemory::kWrittenOffset, UINT64_MAX);
  EXPECT_EQ(record.payload().copy(), Bytes(100, 1));
  reader.pop(record);
  EXPECT_FALSE(reader.peek());
  EXPECT_FALSE(reader.broken());
}

TEST_F(RingTest, AWildPositionBreaksEitherEnd) {
  for (const uint64_t wild : {uint64_t{8}, uint64_t{kCapacity + 16}, uint64_t{1} << 63, ~15UL}) {
    RingReader fresh_reader({bytes.data(), kCapacity});
    RingWriter fresh_writer({bytes.data(), kCapacity});
    poke(RingMemory::kWrittenOffset, wild);
    poke(RingMemory::kReadOffset, wild);
    fresh_reader.refresh();
    fresh_writer.refresh();
    EXPECT_TRUE(fresh_reader.broken() && fresh_writer.broken()) << wild;
    EXPECT_FALSE(fresh_reader.peek() || fresh_writer.push({RecordKind::kTick})) << wild;
  }
}

TEST_F(RingTest, APositionThatFallsBreaksTheReader) {
  send(0);
  reader.refresh();
  poke(RingMemory::kWrittenOffset, 0);
  reader.refresh();
  EXPECT_TRUE(reader.broken());
}

TEST_F(RingTest, ALengthPastWhatWasWrittenBreaksTheReader) {
  send(0);
  poke(RingMemory::kRecordsOffset, uint64_t{1} << 33 | 1);
  reader.refresh();
  EXPECT_FALSE(reader.peek());
  EXPECT_TRUE(reader.broken());
}

}  // namespace
}  // namespace stampede
