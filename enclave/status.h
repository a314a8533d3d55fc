// What a replica says of itself. None of it is secret, and only `report` can be verified.
#pragma once

#include <string>

#include "enclave/config.h"
#include "enclave/counters.h"

namespace stampede {

enum class Role : uint8_t {
  kRecovering,  // Reading its disk.
  kElecting,    // In no view, or between two.
  kCatchingUp,  // Fetching the log or a snapshot.
  kFollower,
  kLeader,
  kStopped,  // For good: superseded, removed, or its host memory was changed.
};

inline constexpr std::array kRoleNames = {"recovering", "electing", "catching-up",
                                          "follower",   "leader",   "stopped"};

struct ReplicaStatus {
  Member self;
  Role role = Role::kRecovering;
  bool serving = false;  // A leader that has committed in its view, and hears a quorum.
  bool suspicious = true;
  bool rolled_back = false;  // It refuses to start a view: the quorum's log lacks `witnessed`.
  std::string problem;       // What is wrong or awaited, in one line. Empty if nothing is.

  ViewNumber view;
  Epoch epoch{};  // 0 in a host-only view.
  std::vector<ReplicaId> fast_set;
  Voters voters;
  Table members;
  std::vector<ReplicaAddress> addresses;
  KeyGeneration key_generation{};  // That it sends with.

  Slot log_start{};  // The entries up to here exist only as state.
  Slot log_end{};
  LogPoint committed;
  Slot executed{};
  Report report;
  Key report_proof{};
  WriteMark stored_snapshot;  // The newest write in the snapshot on disk.
  uint64_t log_bytes = 0;

  Counters counters;
};

}  // namespace stampede
