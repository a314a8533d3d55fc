// HalfSipHash-2-4 with a 32-bit result. Plain C, so that it compiles as BPF and as C++.
#pragma once

// NOLINTBEGIN(modernize-*): this file is also C.
#include <stdint.h>

#define STAMPEDE_INLINE static inline __attribute__((always_inline, unused))

enum { STAMPEDE_HALFSIPHASH_KEY_BYTES = 8 };

struct stampede_halfsiphash {
  uint32_t v0, v1, v2, v3;
};

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Stampede needs a little-endian machine"
#endif

// The BPF compiler moves single bytes unless it is told that a word is aligned. The verifier then
// checks that itself, on the machines where it matters.
#ifdef __bpf__
#define STAMPEDE_WORD_AT(bytes) __builtin_assume_aligned(bytes, 4)
#else
#define STAMPEDE_WORD_AT(bytes) (bytes)
#endif

STAMPEDE_INLINE uint32_t stampede_load_le32(const uint8_t* from) {
  uint32_t word;
  __builtin_memcpy(&word, STAMPEDE_WORD_AT(from), sizeof word);
  return word;
}

STAMPEDE_INLINE uint32_t stampede_rotate_left(uint32_t word, unsigned bits) {
  return word << bits | word >> (32 - bits);
}

STAMPEDE_INLINE void stampede_halfsiphash_round(struct stampede_halfsiphash* s) {
  s->v0 += s->v1;
  s->v2 += s->v3;
  s->v1 = stampede_rotate_left(s->v1, 5) ^ s->v0;
  s->v3 = stampede_rotate_left(s->v3, 8) ^ s->v2;
  s->v0 = stampede_rotate_left(s->v0, 16) + s->v3;
  s->v2 += s->v1;
  s->v1 = stampede_rotate_left(s->v1, 13) ^ s->v2;
  s->v3 = stampede_rotate_left(s->v3, 7) ^ s->v0;
  s->v2 = stampede_rotate_left(s->v2, 16);
}

STAMPEDE_INLINE struct stampede_halfsiphash stampede_halfsiphash_start(const uint8_t* key) {
  const uint32_t k0 = stampede_load_le32(key);
  const uint32_t k1 = stampede_load_le32(key + 4);
  const struct stampede_halfsiphash s = {k0, k1, k0 ^ 0x6c796765U, k1 ^ 0x74656462U};
  return s;
}

// Takes in the next four bytes of the message, read as a little-endian word.
STAMPEDE_INLINE void stampede_halfsiphash_absorb(struct stampede_halfsiphash* s, uint32_t word) {
  s->v3 ^= word;
  stampede_halfsiphash_round(s);
  stampede_halfsiphash_round(s);
  s->v0 ^= word;
}

// `tail` holds the message's last `length % 4` bytes. The result's bytes are little-endian.
STAMPEDE_INLINE uint32_t stampede_halfsiphash_finish(struct stampede_halfsiphash* s, uint32_t tail,
                                                     uint32_t length) {
  stampede_halfsiphash_absorb(s, length << 24 | tail);
  s->v2 ^= 0xff;
  for (int i = 0; i < 4; ++i) stampede_halfsiphash_round(s);
  return s->v1 ^ s->v3;
}
// NOLINTEND(modernize-*)
