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

// The folded sum of part of the frame, as far as the frame goes. It is global so that the verifier
// checks it once, and not once for each path to it.
__noinline int sum_bytes(struct xdp_md* context, uint32_t offset, uint32_t size) {
  enum { CHUNK_BYTES = 256, MAX_CHUNKS = 16 };  // A frame fits in a page.
  uint64_t chunk[CHUNK_BYTES / sizeof(uint64_t)];
  uint32_t sum = 0;
  for (int i = 0; i < MAX_CHUNKS; ++i, offset += CHUNK_BYTES, size -= CHUNK_BYTES) {
    uint64_t taken = size;
    barrier_var(taken);  // Makes the bounds below hold for the very register that is passed.
    if (taken < CHUNK_BYTES) __builtin_memset(chunk, 0, sizeof chunk);
    if (taken > CHUNK_BYTES) taken = CHUNK_BYTES;
    barrier_var(taken);
    if (taken < 1 || bpf_xdp_load_bytes(context, offset, chunk, taken) != 0) break;
    sum = bpf_csum_diff(NULL, 0, (__be32*)chunk, sizeof chunk, sum);
    if (taken < CHUNK_BYTES) break;
  }
  return fold(sum);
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
