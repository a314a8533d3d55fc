// The sequencer as XDP. `stampede_in` runs on each link, stamps what is sent to a group and
// broadcasts it into the group's devmap, where `stampede_out` addresses each copy. Everything else
// goes to the kernel untouched.

#include "xdp/bpf/copy.h"

STAMPEDE_INLINE int refuse(enum stampede_outcome why) {
  count(why);
  return XDP_DROP;
}

STAMPEDE_INLINE int forward(void) {
  count(STAMPEDE_FORWARDED);
  return XDP_PASS;
}

STAMPEDE_INLINE int receive(struct xdp_md* context) {
  struct frame frame;
  if (!parse_udp(context, &frame)) return forward();
  const struct stampede_endpoint to = {frame.ip->daddr, frame.udp->dest, 0};
  uint8_t* header = parse_header(&frame);
  struct stampede_group* group = header ? find_group(stampede_group_id(header)) : NULL;
  if (!group || !stampede_is_at(group, to)) {
    if (!bpf_map_lookup_elem(&addresses, &to)) return forward();
    return refuse(header ? STAMPEDE_UNKNOWN_GROUP : STAMPEDE_MALFORMED);
  }

  void* fanout = bpf_map_lookup_elem(&fanouts, &group->fanout);
  if (!fanout) return refuse(STAMPEDE_UNKNOWN_GROUP);
  const enum stampede_outcome outcome = stampede_sequence(group, header);
  if (outcome != STAMPEDE_STAMPED) return refuse(outcome);

  checksum_stamp(context, &frame, header);
  count(STAMPEDE_STAMPED);
  return bpf_redirect_map(fanout, 0, BPF_F_BROADCAST);
}

SEC("xdp")
int stampede_in(struct xdp_md* context) { return receive(context); }

SEC("xdp/devmap")
int stampede_out(struct xdp_md* context) { return address_copy(context, context->egress_ifindex); }

// Only the benchmark loads the two below. BPF_PROG_TEST_RUN repeats a program over one buffer, so
// this one takes the stamp off again; and it cannot run a devmap program, so the next stands in.
SEC("?xdp")
int bench_in(struct xdp_md* context) {
  struct frame frame;
  if (!parse_udp(context, &frame)) return XDP_ABORTED;
  uint8_t* header = parse_header(&frame);
  if (!header) return XDP_ABORTED;
  const uint16_t checksum = frame.udp->check;
  const int verdict = receive(context);
  __builtin_memset(STAMPEDE_WORD_AT(header + STAMPEDE_STAMP_OFFSET), 0, STAMPEDE_STAMP_BYTES);
  frame.udp->check = checksum;
  return verdict;
}

SEC("?xdp")
int bench_out(struct xdp_md* context) { return address_copy(context, context->ingress_ifindex); }
