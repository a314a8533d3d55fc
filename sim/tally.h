// How often each fault struck and each rare path was reached.
#pragma once

#include "enclave/counters.h"

namespace stampede::sim {

// clang-format off
#define STAMPEDE_SIM_EVENTS(X) \
  /* The network. */ \
  X(packets_lost) X(packets_delayed) X(packets_duplicated) X(packets_reordered) \
  X(packets_corrupted) X(packets_replayed) X(packets_misdelivered) X(junk_packets) \
  X(one_way_partitions) X(two_way_partitions) \
  /* Hosts. */ \
  X(pauses) X(restarts) X(clones) X(rollbacks) X(power_losses) X(total_power_losses) \
  X(racing_clocks) X(frozen_clocks) X(clock_jumps) X(host_memory_changes) X(control_plane_outages) \
  /* Disks. */ \
  X(disks_full) X(disks_failing) X(disks_lying) X(disks_damaged) X(disks_emptied) X(disks_swapped) \
  /* The sequencer. */ \
  X(stamps_skipped) X(counters_reset) X(counters_exhausted) X(equivocations) X(packets_censored) \
  X(sequencer_deaths) X(epochs_issued) \
  /* Clients. */ \
  X(client_restarts) X(bursts) X(large_requests) X(large_replies) X(malformed_requests) \
  X(oversized_requests) X(reused_numbers) X(false_read_claims) X(complaint_floods) \
  X(fast_commits) X(slow_commits) X(told_not_applied) X(told_undecided) X(undecided_but_applied) \
  X(leases_expired) X(event_pages) \
  /* The operator. */ \
  X(keys_retired) X(clusters_grown) X(clusters_shrunk) X(replicas_replaced) X(targets_superseded) \
  X(leaders_wished) X(directives_withheld) \
  /* Clusters. */ \
  X(three_replicas) X(five_replicas) X(other_sizes) X(memory_clusters) X(early_ack_clusters) \
  X(host_only_clusters) X(memory_clusters_lost) X(short_handed_recoveries)
// clang-format on

enum class Event : uint8_t {
#define STAMPEDE_ENUMERATOR(name) name,
  STAMPEDE_SIM_EVENTS(STAMPEDE_ENUMERATOR)
#undef STAMPEDE_ENUMERATOR
};

#define STAMPEDE_NAME(name) #name,
inline constexpr std::array kEventNames = {STAMPEDE_SIM_EVENTS(STAMPEDE_NAME)};
#undef STAMPEDE_NAME

struct Tally {
  Counters replicas;
  std::array<uint64_t, kEventNames.size()> events{};

  void add(Event event) { ++events[static_cast<size_t>(event)]; }
  uint64_t operator[](Event event) const { return events[static_cast<size_t>(event)]; }

  void add(const Counters& more) {
    for (size_t i = 0; i < more.values.size(); ++i) replicas.values[i] += more.values[i];
  }
  void add(const Tally& more) {
    add(more.replicas);
    for (size_t i = 0; i < events.size(); ++i) events[i] += more.events[i];
  }
};

}  // namespace stampede::sim
