#include "enclave/platform/openenclave/byte_functions.h"

#include <gtest/gtest.h>

#include <random>

#include "enclave/wire/bytes.h"

namespace stampede::byte_functions {
namespace {

// Every size at which the code changes its way, and its neighbours.
std::vector<size_t> sizes() {
  std::vector<size_t> all{kLongBytes - 1, kLongBytes, kLongBytes + 1};
  for (size_t size = 0; size <= 130; ++size) all.push_back(size);
  return all;
}

Bytes noise(size_t size) {
  std::mt19937 random(1);
  Bytes bytes(size);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
  return bytes;
}

TEST(ByteFunctions, MoveIsMemmoveAtEveryOverlap) {
  for (const size_t size : sizes()) {
    const Bytes before = noise(3 * size + 3);
    for (size_t to = 0; to <= 2 * size + 2; ++to) {
      Bytes ours = before;
      Bytes theirs = before;
      move(&ours[to], &ours[size + 1], size);
      std::memmove(&theirs[to], &theirs[size + 1], size);
      ASSERT_EQ(ours, theirs) << size << " bytes to " << to;
    }
  }
}

TEST(ByteFunctions, FillIsMemset) {
  for (const size_t size : sizes()) {
    Bytes ours = noise(size + 2);
    Bytes theirs = ours;
    fill(&ours[1], 0xa7, size);
    std::memset(&theirs[1], 0xa7, size);
    ASSERT_EQ(ours, theirs) << size;
  }
}

TEST(ByteFunctions, CompareOrdersByTheFirstDifference) {
  for (const size_t size : sizes()) {
    const Bytes middle(size + 1, 0x7f);
    for (size_t at = 0; at <= size; ++at) {
      Bytes higher(at, 0x7f);
      higher.push_back(0x80);
      higher.resize(size + 1);
      const int order = compare(middle.data(), higher.data(), size);
      ASSERT_TRUE(at == size ? order == 0 : order < 0) << size << " " << at;
      ASSERT_EQ(compare(higher.data(), middle.data(), size), -order);
    }
  }
}

}  // namespace
}  // namespace stampede::byte_functions
