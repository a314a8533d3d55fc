// What a replica counts. The names appear in `status` and in the simulator's report.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace stampede {

// clang-format off
#define STAMPEDE_COUNTERS(X) \
  /* Packets that were dropped, by reason. */ \
  X(rejected_truncated) X(rejected_oversized) X(rejected_foreign) X(rejected_unstamped) \
  X(rejected_bad_stamp) X(rejected_forged) X(rejected_replayed) X(rejected_malformed) \
  X(rejected_old_incarnation) X(rejected_overload) X(rejected_unknown_key) \
  X(rejected_unknown_client) \
  /* The normal case. */ \
  X(packets_in) X(packets_out) X(entries_appended) X(operations_applied) X(operations_queried) \
  X(operations_deferred) X(requests_repeated) X(requests_undecided) X(requests_relayed) \
  X(uploads_completed) X(sessions_evicted) X(reply_pieces_fetched) X(slow_commits_asked) \
  X(early_acks) X(stamps_late) \
  /* Gaps. */ \
  X(gaps_queried) X(gaps_filled) X(gaps_agreed) X(noops) X(entries_requested) \
  X(cache_mismatches) X(log_divergences) \
  /* View changes. */ \
  X(polls) X(candidacies) X(promises) X(promises_refused) X(views_installed) X(views_led) \
  X(logs_inspected) X(logs_compared) X(logs_fetched) X(entries_undone) X(sequencer_lost) X(sequencer_found) \
  X(fast_set_replaced) \
  /* The control plane. */ \
  X(directives) X(handovers) X(joint_views_led) X(rosters_changed) \
  /* Snapshots. */ \
  X(snapshots_sent) X(snapshots_received) X(snapshots_stored) X(log_truncations) \
  X(recovered_from_disk) X(recovered_empty) \
  /* Only under the other protocols, from here on. */ \
  X(broadcasts_sequenced) X(broadcasts_direct) X(messages_fragmented) X(read_rounds) \
  X(one_round_reads) X(write_backs) X(register_sweeps) \
  X(rounds_decided) X(failures_notified) X(members_dropped)
// clang-format on

enum class Counter : uint8_t {
#define STAMPEDE_ENUMERATOR(name) name,
  STAMPEDE_COUNTERS(STAMPEDE_ENUMERATOR)
#undef STAMPEDE_ENUMERATOR
};

#define STAMPEDE_NAME(name) #name,
inline constexpr std::array kCounterNames = {STAMPEDE_COUNTERS(STAMPEDE_NAME)};
#undef STAMPEDE_NAME

struct Counters {
  std::array<uint64_t, kCounterNames.size()> values{};

  void add(Counter counter, uint64_t count = 1) { values[static_cast<size_t>(counter)] += count; }
  uint64_t operator[](Counter counter) const { return values[static_cast<size_t>(counter)]; }
};

}  // namespace stampede
