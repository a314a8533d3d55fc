// Which of the faults and paths that are counted a protocol has at all.
#pragma once

#include <algorithm>
#include <array>
#include <string>

namespace stampede::sim {

inline bool should_reach(std::string_view protocol, std::string_view counted) {
  struct Only {
    std::string_view protocols;
    std::string_view names;
  };
  // Each word is between spaces.
  constexpr std::array<Only, 8> kOnly = {{
      {" ordered ",
       " fast_commits packets_censored clusters_grown clusters_shrunk replicas_replaced "
       "targets_superseded requests_relayed slow_commits_asked stamps_late gaps_queried "
       "gaps_filled gaps_agreed noops cache_mismatches log_divergences logs_inspected "
       "entries_undone sequencer_lost sequencer_found fast_set_replaced joint_views_led "
       "rosters_changed rejected_unstamped rejected_bad_stamp "},
      {" ordered raft chain allconcur ",
       " leases_expired event_pages undecided_but_applied operations_deferred requests_repeated "
       "requests_undecided sessions_evicted "},
      {" ordered raft abd ", " handovers "},
      {" raft abd ", " broadcasts_sequenced broadcasts_direct "},
      {" raft chain ", " read_rounds "},
      {" abd allconcur ", " messages_fragmented "},
      {" abd ", " one_round_reads write_backs register_sweeps "},
      {" allconcur ", " rounds_decided failures_notified members_dropped "},
  }};
  const auto has = [](std::string_view words, std::string_view word) {
    return words.find(' ' + std::string(word) + ' ') != std::string_view::npos;
  };
  return std::all_of(kOnly.begin(), kOnly.end(), [&](const Only& only) {
    return !has(only.names, counted) || has(only.protocols, protocol);
  });
}

}  // namespace stampede::sim
