// Keeps the Internet checksums right. Sums are of words in memory order, which serves either
// byte order (RFC 1071).
#pragma once

#include "xdp/bpf/frame.h"

STAMPEDE_INLINE uint16_t fold(uint64_t sum) {
  sum = (sum & 0xffffffff) + (sum >> 32);
  for (int i = 0; i < 3; ++i) sum = (sum & 0xffff) + (sum >> 16);
  return (uint16_t)sum;
}

// What replacing a word adds to a sum (RFC 1624).
STAMPEDE_INLINE uint64_t change(uint32_t from, uint32_t to) { return (uint64_t)~from + to; }

STAMPEDE_INLINE uint16_t patched(uint16_t checksum, uint64_t added) {
  return ~fold((uint16_t)~checksum + added);
}

// In UDP zero means "no checksum": it stays so, and a sum of zero is written as all ones.
STAMPEDE_INLINE void patch_udp_checksum(struct udphdr* udp, uint64_t added) {
  if (udp->check != 0) udp->check = patched(udp->check, added) ?: 0xffff;
}

// A sender with checksum offload writes only the pseudo-header's sum and leaves the rest to its
// NIC. Behind a veth there is no NIC, and a redirected frame loses the mark that says so.
STAMPEDE_INLINE int checksum_is_unfinished(const struct frame* frame) {
  return frame->udp->check == fold((uint64_t)frame->ip->saddr + frame->ip->daddr +
                                   bpf_htons(IPPROTO_UDP) + frame->udp->len);
}

enum { CHUNK_WORDS = 16, CHUNK_BYTES = 4 * CHUNK_WORDS, MAX_CHUNKS = 64 };  // A frame fits a page.

STAMPEDE_INLINE uint64_t sum_chunk(const uint32_t* words) {
  uint64_t sum = 0;
#pragma unroll
  for (int i = 0; i < CHUNK_WORDS; ++i) sum += words[i];
  return sum;
}

// The folded sum of `size` bytes of the frame, as far as the frame goes. It is global so that the
// verifier checks it once, and not once for each path to it.
__noinline int sum_bytes(struct xdp_md* context, uint64_t offset, uint64_t size) {
  const void* cursor = (void*)(long)context->data + (uint8_t)offset;
  const void* end = (void*)(long)context->data_end;
  uint64_t sum = 0;
  for (int i = 0; i < MAX_CHUNKS && size >= CHUNK_BYTES && cursor + CHUNK_BYTES <= end; ++i) {
    sum += sum_chunk(cursor);
    cursor += CHUNK_BYTES;
    offset += CHUNK_BYTES;
    size -= CHUNK_BYTES;
  }
  uint32_t tail[CHUNK_WORDS] = {0};
  uint64_t tail_bytes = size % CHUNK_BYTES;
  barrier_var(tail_bytes);  // Makes the verifier see the bound on the very register that is passed.
  if ((int64_t)tail_bytes > 0) bpf_xdp_load_bytes(context, offset, tail, tail_bytes);
  return fold(sum + sum_chunk(tail));
}

// Accounts for a stamp that was written over zeros.
STAMPEDE_INLINE void checksum_stamp(struct xdp_md* context, const struct frame* frame,
                                    const uint8_t* header) {
  struct udphdr* udp = frame->udp;
  if (checksum_is_unfinished(frame)) {
    const uint32_t offset = (void*)udp - (void*)frame->ethernet;
    udp->check = (uint16_t)~sum_bytes(context, offset, bpf_ntohs(udp->len)) ?: 0xffff;
    return;
  }
  const uint32_t* stamp = (const void*)(header + STAMPEDE_STAMP_OFFSET);
  patch_udp_checksum(udp, (uint64_t)stamp[0] + stamp[1] + stamp[2] + stamp[3]);
}
