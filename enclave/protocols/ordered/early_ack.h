// Asymmetric sync: which replicas may answer for an entry before their disk has it.
#pragma once

#include "enclave/config.h"
#include "enclave/shield/incarnations.h"

namespace stampede {

// True for exactly `early_ackers` of the replicas, and the same ones whoever asks.
inline bool acks_early(const ClusterSettings& cluster, const Incarnations& members,
                       const ViewNumber& view, Slot slot, MemberIndex member) {
  // A turn is long enough to span a sync, since each answer also waits for the entries before it.
  constexpr uint64_t kSlotsPerTurn = 256;
  if (cluster.early_ackers == 0) return false;
  const uint64_t turn = raw(slot) / kSlotsPerTurn;
  uint64_t first = members.index_of(view.leader).value_or(0);
  if (cluster.sync_schedule == SyncSchedule::kRoundRobin) {
    first += turn;
  } else if (cluster.sync_schedule == SyncSchedule::kRandom) {
    const uint64_t mixed = (turn + (view.round << 40)) * 0x9e3779b97f4a7c15;
    first += ((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9) >> 40;
  }
  const size_t count = members.size();
  return (member + count - first % count) % count < cluster.early_ackers;
}

}  // namespace stampede
