#include "host/transport/rdma/batches.h"

#include <gtest/gtest.h>

#include <random>

namespace stampede::rdma {
namespace {

constexpr size_t kRingBytes = 8192;
constexpr size_t kMaxInFlight = 4;

class BatchesTest : public testing::Test {
 protected:
  std::vector<Bytes> split(size_t offset, size_t size) {
    std::vector<ReceivedPacket> packets;
    split_batch(remote.data(), kRingBytes, offset, size, packets);
    std::vector<Bytes> copies;
    for (const ReceivedPacket& packet : packets) copies.push_back(packet.view().copy());
    return copies;
  }

  Bytes local = Bytes(kRingBytes);
  Bytes remote = Bytes(kRingBytes);
  BatchWriter writer{local.data(), kRingBytes, kMaxInFlight};
};

TEST_F(BatchesTest, NothingIsOverwrittenBeforeItsCredit) {
  std::mt19937 random(1);
  std::deque<Bytes> expected;
  std::deque<BatchWriter::Batch> written;
  uint64_t finished = 0;
  size_t refused = 0;
  for (int turn = 0; turn < 50'000; ++turn) {
    const Bytes packet(kShortestPacket + random() % 961, static_cast<uint8_t>(turn));
    if (writer.add(packet)) {
      expected.push_back(packet);
    } else {
      ++refused;
    }
    while (random() % 2 == 0 && writer.can_send()) {
      const BatchWriter::Batch batch = written.emplace_back(writer.take_to_send());
      const size_t offset = batch.position % kRingBytes;
      ASSERT_LE(offset + batch.size, kRingBytes);
      ASSERT_LE(written.size(), kMaxInFlight);
      std::memcpy(&remote[offset], &local[offset], batch.size);
    }
    for (; random() % 2 == 0 && !written.empty(); written.pop_front(), ++finished) {
      for (const Bytes& got : split(written.front().position % kRingBytes, written.front().size)) {
        ASSERT_EQ(got, expected.front());
        expected.pop_front();
      }
    }
    if (random() % 3 == 0) ASSERT_TRUE(writer.credit(finished));
  }
  EXPECT_GT(finished, 5000U);
  EXPECT_GT(refused, 0U);
}

TEST_F(BatchesTest, OneFlushIsOneWrite) {
  for (int i = 0; i < 10; ++i) writer.add(Bytes(100));
  EXPECT_EQ(writer.take_to_send().size, 1020U);
  EXPECT_FALSE(writer.can_send());
}

TEST_F(BatchesTest, CreditForWhatWasNeverSentIsALie) {
  writer.add(Bytes(100));
  EXPECT_FALSE(writer.credit(1));
  writer.take_to_send();
  EXPECT_TRUE(writer.credit(1));
  EXPECT_FALSE(writer.credit(0));
}

TEST_F(BatchesTest, GarbageBecomesOnePacketWithinTheRing) {
  for (const uint8_t garbage : {0x00, 0xff}) {
    remote.assign(kRingBytes, garbage);
    EXPECT_EQ(split(kRingBytes - 502, SIZE_MAX), std::vector<Bytes>{Bytes(500, garbage)});
    EXPECT_EQ(split(kRingBytes - 1, 2), std::vector<Bytes>{Bytes(1, garbage)});
    EXPECT_TRUE(split(UINT32_MAX, 100).empty());
  }
}

}  // namespace
}  // namespace stampede::rdma
