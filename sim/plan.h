// The cluster that a run builds, and the machines under it.
#pragma once

#include "enclave/protocols/quorum.h"
#include "enclave/store/store.h"
#include "sim/disk.h"
#include "sim/rng.h"

namespace stampede::sim {

// By default, three replicas with the product's own settings.
struct Plan {
  ClusterSettings cluster{GroupId{7}};
  uint8_t max_crashed = 1;  // Of the first roster.
  uint8_t max_rolled_back = 1;
  Tuning tuning;
  StoreSettings store;
  DiskBehavior disk;
  Micros latency_us = 50;
  uint32_t first_id = 0;  // Of the replicas, whose ids rise by `id_step`.
  uint32_t id_step = 1;

  size_t replicas() const {
    return Quorum({{}, {}, max_crashed, max_rolled_back}, cluster.durability).replicas();
  }
  bool has_registers() const { return cluster.protocol == "abd"; }
  bool has_chain() const { return cluster.protocol == "chain"; }
  bool in_memory() const { return cluster.durability == Durability::kMemory; }
};

// Shrinks a random choice of the bounds, so that a short run meets them.
Plan random_plan(Rng& rng, std::string_view protocol = kOrderedProtocol);

std::string describe(const Plan& plan);

}  // namespace stampede::sim
