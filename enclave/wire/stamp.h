// The header that starts every packet, and the stamp that a sequencer writes into it. Plain C: the
// XDP program, the software sequencer and the enclave all compile this one file.
#pragma once

// NOLINTBEGIN(modernize-*): this file is also C.
#include "enclave/wire/halfsiphash.h"

// Offsets from the start of the UDP payload. Integers are big-endian.
enum {
  STAMPEDE_MAGIC_OFFSET = 0,
  STAMPEDE_VERSION_OFFSET = 2,
  STAMPEDE_KIND_OFFSET = 3,
  STAMPEDE_GROUP_OFFSET = 4,
  STAMPEDE_EPOCH_OFFSET = 8,      // 0 until the packet is stamped.
  STAMPEDE_SEQUENCE_OFFSET = 12,  // The first of an epoch is 1.
  STAMPEDE_MAC_OFFSET = 16,
  STAMPEDE_BALANCE_OFFSET = 20,
  STAMPEDE_TAG_OFFSET = 24,
  STAMPEDE_SENDER_OFFSET = 40,
  STAMPEDE_CONTEXT_OFFSET = 44,
  STAMPEDE_COUNTER_OFFSET = 56,
  STAMPEDE_HEADER_BYTES = 64,

  // What a sequencer writes: epoch, sequence number, MAC and balance word.
  STAMPEDE_STAMP_OFFSET = STAMPEDE_EPOCH_OFFSET,
  STAMPEDE_STAMP_BYTES = 16,
};

enum {
  STAMPEDE_MAGIC = 0x5354,
  STAMPEDE_VERSION = 1,
  STAMPEDE_STAMP_KEY_BYTES = STAMPEDE_HALFSIPHASH_KEY_BYTES,
};

// Numbers never wrap: after this one, a sequencer drops packets until it is given a new epoch.
#define STAMPEDE_LAST_SEQUENCE 0xffffffffU

STAMPEDE_INLINE uint32_t stampede_load_be32(const uint8_t* from) {
  return __builtin_bswap32(stampede_load_le32(from));
}

STAMPEDE_INLINE void stampede_store_le32(uint8_t* to, uint32_t word) {
  __builtin_memcpy(STAMPEDE_WORD_AT(to), &word, sizeof word);
}

// Whether STAMPEDE_HEADER_BYTES at `header` have our magic and version.
STAMPEDE_INLINE int stampede_is_header(const uint8_t* header) {
  return stampede_load_be32(header) >> 8 == (STAMPEDE_MAGIC << 8 | STAMPEDE_VERSION);
}

// Whether the whole stamp is zero, as a sender leaves it.
STAMPEDE_INLINE int stampede_is_unstamped(const uint8_t* header) {
  uint32_t any = 0;
  for (int i = 0; i < STAMPEDE_STAMP_BYTES; i += 4) {
    any |= stampede_load_le32(header + STAMPEDE_STAMP_OFFSET + i);
  }
  return any == 0;
}

// The MAC over a sequence number and the first 8 bytes of an AEAD tag, as the big-endian field at
// STAMPEDE_MAC_OFFSET reads.
STAMPEDE_INLINE uint32_t stampede_stamp_mac(const uint8_t* key, uint32_t sequence,
                                            const uint8_t* tag) {
  struct stampede_halfsiphash state = stampede_halfsiphash_start(key);
  stampede_halfsiphash_absorb(&state, __builtin_bswap32(sequence));
  stampede_halfsiphash_absorb(&state, stampede_load_le32(tag));
  stampede_halfsiphash_absorb(&state, stampede_load_le32(tag + 4));
  return __builtin_bswap32(stampede_halfsiphash_finish(&state, 0, 12));
}

// Whether the header's MAC is right for its sequence number and tag, under its epoch's `key`.
STAMPEDE_INLINE int stampede_stamp_verify(const uint8_t* header, const uint8_t* key) {
  const uint32_t sequence = stampede_load_be32(header + STAMPEDE_SEQUENCE_OFFSET);
  return stampede_load_be32(header + STAMPEDE_MAC_OFFSET) ==
         stampede_stamp_mac(key, sequence, header + STAMPEDE_TAG_OFFSET);
}

// A CRC is linear, so the table for Ethernet's polynomial follows from its eight one-bit entries.
#define STAMPEDE_CRC_2(x) (x), (x) ^ 0x77073096U
#define STAMPEDE_CRC_4(x) STAMPEDE_CRC_2(x), STAMPEDE_CRC_2((x) ^ 0xee0e612cU)
#define STAMPEDE_CRC_8(x) STAMPEDE_CRC_4(x), STAMPEDE_CRC_4((x) ^ 0x076dc419U)
#define STAMPEDE_CRC_16(x) STAMPEDE_CRC_8(x), STAMPEDE_CRC_8((x) ^ 0x0edb8832U)
#define STAMPEDE_CRC_32(x) STAMPEDE_CRC_16(x), STAMPEDE_CRC_16((x) ^ 0x1db71064U)
#define STAMPEDE_CRC_64(x) STAMPEDE_CRC_32(x), STAMPEDE_CRC_32((x) ^ 0x3b6e20c8U)
#define STAMPEDE_CRC_128(x) STAMPEDE_CRC_64(x), STAMPEDE_CRC_64((x) ^ 0x76dc4190U)

// Advances a CRC-32 remainder over four bytes, read as a little-endian word.
STAMPEDE_INLINE uint32_t stampede_crc32_word(uint32_t remainder, uint32_t word) {
  static const uint32_t table[256] = {STAMPEDE_CRC_128(0U), STAMPEDE_CRC_128(0xedb88320U)};
  remainder ^= word;
  for (int i = 0; i < 4; ++i) remainder = remainder >> 8 ^ table[remainder & 0xff];
  return remainder;
}

// Stamps a header in place. The balance word is the CRC-32 remainder of the 12 bytes before it, in
// the CRC's own byte order. That makes the 16 bytes a multiple of the polynomial, so writing them
// over zeros changes no CRC-32 that covers them, such as RoCE's ICRC.
STAMPEDE_INLINE void stampede_stamp(uint8_t* header, const uint8_t* key, uint32_t epoch,
                                    uint32_t sequence) {
  const uint32_t fields[3] = {epoch, sequence,
                              stampede_stamp_mac(key, sequence, header + STAMPEDE_TAG_OFFSET)};
  uint8_t* to = header + STAMPEDE_STAMP_OFFSET;
  uint32_t balance = 0;
  for (int i = 0; i < 3; ++i, to += 4) {
    const uint32_t word = __builtin_bswap32(fields[i]);
    stampede_store_le32(to, word);
    balance = stampede_crc32_word(balance, word);
  }
  stampede_store_le32(to, balance);
}
// NOLINTEND(modernize-*)
