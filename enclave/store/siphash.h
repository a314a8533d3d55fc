// SipHash-2-4 (Aumasson and Bernstein). Under a secret key, clients cannot choose inputs that
// collide. OpenSSL has it only behind an interface that costs more than a whole lookup.
#pragma once

#include "enclave/wire/bytes.h"

namespace stampede::store {

using SipKey = std::array<uint64_t, 2>;

inline uint64_t siphash(const SipKey& key, ByteView in) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  uint64_t v0 = key[0] ^ 0x736f6d6570736575;
  uint64_t v1 = key[1] ^ 0x646f72616e646f6d;
  uint64_t v2 = key[0] ^ 0x6c7967656e657261;
  uint64_t v3 = key[1] ^ 0x7465646279746573;
  const auto rotate = [](uint64_t word, int bits) { return word << bits | word >> (64 - bits); };
  const auto round = [&] {
    v0 += v1;
    v2 += v3;
    v1 = rotate(v1, 13) ^ v0;
    v3 = rotate(v3, 16) ^ v2;
    v0 = rotate(v0, 32) + v3;
    v2 += v1;
    v1 = rotate(v1, 17) ^ v2;
    v3 = rotate(v3, 21) ^ v0;
    v2 = rotate(v2, 32);
  };
  const auto absorb = [&](uint64_t word) {
    v3 ^= word;
    round();
    round();
    v0 ^= word;
  };

  size_t offset = 0;
  for (; offset + 8 <= in.size(); offset += 8) {
    uint64_t word = 0;
    std::memcpy(&word, in.data() + offset, 8);
    absorb(word);
  }
  uint64_t last = uint64_t{in.size()} << 56;
  for (size_t i = 0; offset + i < in.size(); ++i) last |= uint64_t{in[offset + i]} << (8 * i);
  absorb(last);
  v2 ^= 0xff;
  for (int i = 0; i < 4; ++i) round();
  return v0 ^ v1 ^ v2 ^ v3;
}

}  // namespace stampede::store
