// Finds the UDP datagram in a frame, with one bounds check for each header.
#pragma once

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/udp.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "xdp/group.h"

enum { IP_FRAGMENT_BITS = 0x3fff };  // "More fragments" and the offset.

// An unreliable datagram in RoCEv2: BTH and DETH, then the message, then the ICRC.
enum { ROCE_UD_SEND_ONLY = 0x64, ROCE_HEADER_BYTES = 12 + 8, ROCE_ICRC_BYTES = 4 };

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

STAMPEDE_INLINE int is_roce(const struct frame* frame) {
  return frame->udp->dest == bpf_htons(STAMPEDE_ROCE_PORT);
}

// Our header, or NULL if the message does not start with one.
STAMPEDE_INLINE uint8_t* parse_header(const struct frame* frame) {
  uint8_t* header = (void*)(frame->udp + 1);
  uint32_t least_bytes = sizeof *frame->udp + STAMPEDE_HEADER_BYTES;
  if (is_roce(frame)) {
    if ((void*)(header + ROCE_HEADER_BYTES) > frame->end || *header != ROCE_UD_SEND_ONLY)
      return NULL;
    header += ROCE_HEADER_BYTES;
    least_bytes += ROCE_HEADER_BYTES + ROCE_ICRC_BYTES;
  }
  if ((void*)(header + STAMPEDE_HEADER_BYTES) > frame->end) return NULL;
  return bpf_ntohs(frame->udp->len) >= least_bytes && stampede_is_header(header) ? header : NULL;
}
