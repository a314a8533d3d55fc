// A group's state, and what a sequencer does with a packet sent to the group. Plain C: the XDP
// program and the software sequencer both run this.
#pragma once

#include "enclave/wire/stamp.h"

enum {
  STAMPEDE_MAX_GROUPS = 1024,
  STAMPEDE_MAX_LINKS = 256,
  STAMPEDE_MAX_MEMBERS = 9,
  STAMPEDE_MAC_ADDRESS_BYTES = 6,
  STAMPEDE_ROCE_PORT = 4791,  // A group on this port is a RoCEv2 multicast group.
};

// What became of a packet. Each has a counter.
enum stampede_outcome {
  STAMPEDE_STAMPED,
  STAMPEDE_FORWARDED,  // Not sent to a group's address.
  STAMPEDE_MALFORMED,
  STAMPEDE_UNKNOWN_GROUP,
  STAMPEDE_ALREADY_STAMPED,
  STAMPEDE_EXHAUSTED,
  STAMPEDE_OUTCOMES,
};

// In network byte order.
struct stampede_endpoint {
  uint32_t ip;
  uint16_t port;
  uint16_t zero;
};

struct stampede_member {
  struct stampede_endpoint endpoint;
  uint32_t link;  // An interface index.
  uint8_t mac[STAMPEDE_MAC_ADDRESS_BYTES];
  uint8_t link_mac[STAMPEDE_MAC_ADDRESS_BYTES];
};

// One epoch of one group. Only `next_number` ever changes: a new epoch is a new struct.
struct stampede_group {
  uint64_t next_number;  // Wider than a sequence number, so that it passes the end and never wraps.
  uint8_t rest_of_line[56];  // Every CPU writes the counter, so it has a cache line to itself.
  uint32_t epoch;
  uint32_t fanout;
  uint32_t member_count;
  uint8_t key[STAMPEDE_STAMP_KEY_BYTES];
  struct stampede_endpoint address;
  struct stampede_member members[STAMPEDE_MAX_MEMBERS];
};

STAMPEDE_INLINE uint32_t stampede_group_id(const uint8_t* header) {
  return stampede_load_be32(header + STAMPEDE_GROUP_OFFSET);
}

STAMPEDE_INLINE int stampede_is_at(const struct stampede_group* group,
                                   struct stampede_endpoint to) {
  return to.ip == group->address.ip && to.port == group->address.port;
}

// Gives a header the group's next number, or says why not.
STAMPEDE_INLINE enum stampede_outcome stampede_sequence(struct stampede_group* group,
                                                        uint8_t* header) {
  if (!stampede_is_unstamped(header)) return STAMPEDE_ALREADY_STAMPED;
  const uint64_t number = __sync_fetch_and_add(&group->next_number, 1);
  if (number > STAMPEDE_LAST_SEQUENCE) return STAMPEDE_EXHAUSTED;
  stampede_stamp(header, group->key, group->epoch, (uint32_t)number);
  return STAMPEDE_STAMPED;
}
