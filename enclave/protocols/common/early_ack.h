// Asymmetric sync: which replicas may answer for an entry before their disk has it.
#pragma once

#include "enclave/config.h"
#include "enclave/wire/peer_messages.h"

namespace stampede {

// True for `early_ackers` of the voters, or M if that is fewer, and the same ones whoever asks. In
// a joint view it is true for none.
inline bool acks_early(const ClusterSettings& cluster, const View& view, Slot slot,
                       ReplicaId replica) {
  // A turn is long enough to span a sync, since each answer also waits for the entries before it.
  constexpr uint64_t kSlotsPerTurn = 256;
  const Roster& roster = view.voters.now;
  if (cluster.early_ackers == 0 || view.voters.next || !roster.has(replica)) return false;
  const auto place = [&](ReplicaId id) {
    return static_cast<size_t>(std::find(roster.ids.begin(), roster.ids.end(), id) -
                               roster.ids.begin());
  };
  const uint64_t turn = raw(slot) / kSlotsPerTurn;
  uint64_t first = place(view.number.leader);
  if (cluster.sync_schedule == SyncSchedule::kRoundRobin) {
    first += turn;
  } else if (cluster.sync_schedule == SyncSchedule::kRandom) {
    const uint64_t mixed = (turn + (view.number.round << 40)) * 0x9e3779b97f4a7c15;
    first += ((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9) >> 40;
  }
  const size_t count = roster.ids.size();
  return (place(replica) + count - first % count) % count <
         std::min(cluster.early_ackers, roster.max_rolled_back);
}

}  // namespace stampede
