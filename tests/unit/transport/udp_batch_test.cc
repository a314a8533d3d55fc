#include "topologies/udp_batch.h"

#include <gtest/gtest.h>

namespace stampede {
namespace {

constexpr uint16_t kSegmentBytes = 4;

uint16_t sum_of(ByteView bytes, uint32_t sum = 0) {
  for (size_t i = 0; i < bytes.size(); i += 2) sum += load_be<uint16_t>(bytes.data() + i);
  while (sum > UINT16_MAX) sum = (sum >> 16) + (sum & UINT16_MAX);
  return sum;
}

Bytes frame_of(std::string_view payload) {
  const uint8_t segmentation = payload.size() > kSegmentBytes ? UdpBatch::kUdpSegmentation : 0;
  const UdpBatch::Offloads offloads{1, segmentation, 42, kSegmentBytes, 34, 6};
  Bytes frame(UdpBatch::kPayload);
  frame.insert(frame.end(), payload.begin(), payload.end());
  std::memcpy(frame.data(), &offloads, sizeof offloads);
  uint8_t* ip = &frame[UdpBatch::kIp];
  const auto udp_bytes = static_cast<uint16_t>(8 + payload.size());
  ip[0] = 0x45;
  store_be<uint16_t>(ip + 2, 20 + udp_bytes);
  store_be<uint64_t>(ip + 12, 0x0a5300320a530001);
  store_be<uint16_t>(ip + 10, ~sum_of({ip, 20}));
  store_be(ip + 24, udp_bytes);
  store_be(ip + 26, sum_of({ip + 12, 8}, 17 + udp_bytes));
  return frame;
}

Bytes thinned(Bytes frame, std::string_view fates) {
  size_t next = 0;
  frame.resize(UdpBatch::in(frame.data(), frame.size()).value().thin([&] {
    return fates.at(next++) == 'x';
  }));
  EXPECT_EQ(next, fates.size());
  return frame;
}

TEST(UdpBatch, LosesEachDatagramOnItsOwnAndMendsTheHeaders) {
  const Bytes whole = frame_of("aaaabbbbccccdd");
  EXPECT_EQ(thinned(whole, "...."), whole);
  EXPECT_EQ(thinned(whole, ".x.."), frame_of("aaaaccccdd"));
  EXPECT_EQ(thinned(whole, "x..x"), frame_of("bbbbcccc"));
  EXPECT_EQ(thinned(whole, "xxx."), frame_of("dd"));
  EXPECT_EQ(thinned(whole, "xxxx"), Bytes());
}

TEST(UdpBatch, ASingleDatagramIsNoBatch) {
  Bytes frame = frame_of("aaaa");
  EXPECT_FALSE(UdpBatch::in(frame.data(), frame.size()));
}

}  // namespace
}  // namespace stampede
