// The program's tables. None is pinned, so all go when the loader does.
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "xdp/group.h"

// The set of addresses at which groups are reached.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, STAMPEDE_MAX_GROUPS + 1);  // A group that moves has two for a moment.
  __type(key, struct stampede_endpoint);
  __type(value, uint8_t);
} addresses SEC(".maps");

// Each epoch is a map of its own with one value. The kernel may reuse a replaced hash value while
// another CPU still reads it, but it frees a replaced inner map only after all readers have left.
// So a packet sees the key, epoch and counter of one epoch.
struct {
  __uint(type, BPF_MAP_TYPE_HASH_OF_MAPS);
  __uint(max_entries, STAMPEDE_MAX_GROUPS);
  __type(key, uint32_t);
  __array(
      values, struct {
        __uint(type, BPF_MAP_TYPE_ARRAY);
        __uint(max_entries, 1);
        __uint(key_size, sizeof(uint32_t));
        __uint(value_size, sizeof(struct stampede_group));
      });
} groups SEC(".maps");

// At each epoch's `fanout`, a devmap with an entry for each member. Members may share a link.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
  __uint(max_entries, STAMPEDE_MAX_GROUPS + 1);
  __type(key, uint32_t);
  __array(
      values, struct {
        __uint(type, BPF_MAP_TYPE_DEVMAP);
        __uint(max_entries, STAMPEDE_MAX_MEMBERS);
        __uint(key_size, sizeof(uint32_t));
        __uint(value_size, sizeof(struct bpf_devmap_val));
      });
} fanouts SEC(".maps");

// The copy that last left by a link on this CPU.
struct last_copy {
  uint32_t group;
  uint32_t epoch;
  uint32_t sequence;
  uint32_t member;
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_HASH);
  __uint(max_entries, STAMPEDE_MAX_LINKS);
  __type(key, uint32_t);
  __type(value, struct last_copy);
} last_copies SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, STAMPEDE_OUTCOMES);
  __type(key, uint32_t);
  __type(value, uint64_t);
} counters SEC(".maps");

STAMPEDE_INLINE struct stampede_group* find_group(uint32_t id) {
  const uint32_t only = 0;
  void* epoch = bpf_map_lookup_elem(&groups, &id);
  return epoch ? bpf_map_lookup_elem(epoch, &only) : NULL;
}

STAMPEDE_INLINE void count(uint32_t outcome) {
  uint64_t* counter = bpf_map_lookup_elem(&counters, &outcome);
  if (counter) ++*counter;
}
