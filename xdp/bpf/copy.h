// Addresses each copy of a stamped packet to its member, as the copy leaves.
#pragma once

#include "xdp/bpf/checksum.h"
#include "xdp/bpf/maps.h"

// A devmap program learns the link of a copy but not its entry, and the kernel runs one program for
// all entries that share a link. The copies of a packet do pass a link one after another on one
// CPU, so each goes to the next member behind that link.
STAMPEDE_INLINE const struct stampede_member* next_member(const struct stampede_group* group,
                                                          uint32_t link, const uint8_t* header) {
  struct last_copy* last = bpf_map_lookup_elem(&last_copies, &link);
  if (!last) return NULL;
  struct last_copy copy = {stampede_group_id(header),
                           stampede_load_be32(header + STAMPEDE_EPOCH_OFFSET),
                           stampede_load_be32(header + STAMPEDE_SEQUENCE_OFFSET), 0};
  const int same_packet =
      copy.group == last->group && copy.epoch == last->epoch && copy.sequence == last->sequence;
  const uint32_t first = same_packet ? last->member + 1 : 0;
  for (uint32_t i = 0; i < STAMPEDE_MAX_MEMBERS; ++i) {
    uint64_t index = (first + i) % STAMPEDE_MAX_MEMBERS;
    barrier_var(index);  // The verifier does not know the range of a remainder.
    if (index < STAMPEDE_MAX_MEMBERS && group->members[index].link == link) {
      copy.member = index;
      *last = copy;
      return &group->members[index];
    }
  }
  return NULL;
}

// All copies come from the group's address, with IP ids that count up. A member thus sees one flow,
// which GRO can coalesce, and accepts the copy of a packet that it sent itself.
STAMPEDE_INLINE void readdress(const struct frame* frame, const struct stampede_member* member,
                               uint32_t sequence) {
  struct iphdr* ip = frame->ip;
  struct udphdr* udp = frame->udp;
  const struct stampede_endpoint to = member->endpoint;
  const __be16 id = bpf_htons(sequence);

  const uint64_t addresses_change = change(ip->saddr, to.ip);
  ip->check = patched(ip->check, addresses_change + change(ip->id, id));
  patch_udp_checksum(udp, addresses_change + change(udp->source, to.port));

  __builtin_memcpy(frame->ethernet->h_dest, member->mac, ETH_ALEN);
  __builtin_memcpy(frame->ethernet->h_source, member->link_mac, ETH_ALEN);
  ip->id = id;
  ip->saddr = ip->daddr;
  ip->daddr = to.ip;
  udp->source = udp->dest;
  udp->dest = to.port;
}

STAMPEDE_INLINE int address_copy(const struct xdp_md* context, uint32_t link) {
  struct frame frame;
  if (!parse_udp(context, &frame)) return XDP_DROP;
  if (is_roce(&frame)) return XDP_PASS;  // The ICRC covers its addresses.
  const uint8_t* header = parse_header(&frame);
  if (!header) return XDP_DROP;
  const struct stampede_group* group = find_group(stampede_group_id(header));
  if (!group) return XDP_DROP;
  const struct stampede_member* member = next_member(group, link, header);
  if (!member) return XDP_DROP;
  readdress(&frame, member, stampede_load_be32(header + STAMPEDE_SEQUENCE_OFFSET));
  return XDP_PASS;
}
