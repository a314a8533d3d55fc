#include "enclave/wire/stamp.h"

#include <gtest/gtest.h>

#include <array>
#include <fstream>
#include <utility>

namespace {

constexpr std::array<uint8_t, STAMPEDE_STAMP_KEY_BYTES> kKey = {0, 1, 2, 3, 4, 5, 6, 7};

// Of the message 00 01 02 ..., with the result's first byte on top.
uint32_t hash_of_counting_bytes(uint32_t length) {
  stampede_halfsiphash state = stampede_halfsiphash_start(kKey.data());
  uint32_t word = 0;
  for (uint32_t i = 0; i < length; ++i) {
    word |= i << 8 * (i % 4);
    if (i % 4 == 3) stampede_halfsiphash_absorb(&state, std::exchange(word, 0));
  }
  return __builtin_bswap32(stampede_halfsiphash_finish(&state, word, length));
}

TEST(HalfSipHash, GivesThePublishedResults) {
  std::ifstream file(HALFSIPHASH_VECTORS);
  for (std::string comment; file.peek() == '#';) std::getline(file, comment);
  uint32_t length = 0;
  for (uint32_t published = 0; file >> std::hex >> published; ++length) {
    EXPECT_EQ(hash_of_counting_bytes(length), published) << "length " << length;
  }
  EXPECT_EQ(length, 64U);
}

TEST(Stamp, TheMacCoversTheNumberAndEightBytesOfTheTag) {
  std::array<uint8_t, STAMPEDE_HEADER_BYTES> header{};
  stampede_stamp(header.data(), kKey.data(), 3, 9);
  for (size_t i = 0; i < header.size(); ++i) {
    const bool covered = (i >= STAMPEDE_SEQUENCE_OFFSET && i < STAMPEDE_BALANCE_OFFSET) ||
                         (i >= STAMPEDE_TAG_OFFSET && i < STAMPEDE_TAG_OFFSET + 8);
    auto altered = header;
    altered[i] ^= 1;
    EXPECT_EQ(stampede_stamp_verify(altered.data(), kKey.data()) == 0, covered) << "byte " << i;
  }
}

}  // namespace
