// Finds the UDP datagram in a frame, with one bounds check for each header.
#pragma once

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/udp.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "enclave/wire/stamp.h"

enum { IP_FRAGMENT_BITS = 0x3fff };  // "More fragments" and the offset.

struct vlan_tag {
  __be16 control;
  __be16 protocol;
};

struct frame {
  struct ethhdr* ethernet;
  struct iphdr* ip;
  struct udphdr* udp;
  void* end;
};

// True for UDP over IPv4 with at most one VLAN tag, no IP options, and not a fragment.
STAMPEDE_INLINE int parse_udp(const struct xdp_md* context, struct frame* frame) {
  frame->ethernet = (void*)(long)context->data;
  frame->end = (void*)(long)context->data_end;
  void* cursor = frame->ethernet + 1;
  if (cursor > frame->end) return 0;

  __be16 protocol = frame->ethernet->h_proto;
  if (protocol == bpf_htons(ETH_P_8021Q)) {
    const struct vlan_tag* tag = cursor;
    cursor += sizeof *tag;
    if (cursor > frame->end) return 0;
    protocol = tag->protocol;
  }

  struct iphdr* ip = frame->ip = cursor;
  frame->udp = (void*)(ip + 1);
  if (protocol != bpf_htons(ETH_P_IP) || (void*)(frame->udp + 1) > frame->end) return 0;
  return ip->version == 4 && ip->ihl == sizeof *ip / 4 && ip->protocol == IPPROTO_UDP &&
         (ip->frag_off & bpf_htons(IP_FRAGMENT_BITS)) == 0;
}

// Our header, or NULL if the datagram does not start with one.
STAMPEDE_INLINE uint8_t* parse_header(const struct frame* frame) {
  uint8_t* header = (void*)(frame->udp + 1);
  if ((void*)(header + STAMPEDE_HEADER_BYTES) > frame->end) return NULL;
  if (bpf_ntohs(frame->udp->len) < sizeof *frame->udp + STAMPEDE_HEADER_BYTES) return NULL;
  return stampede_is_header(header) ? header : NULL;
}
