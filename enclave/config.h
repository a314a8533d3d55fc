// What a replica is told when it starts. All of it comes from the control plane.
#pragma once

#include "enclave/directive.h"
#include "enclave/sealed_log/tuning.h"
#include "enclave/wire/limits.h"

namespace stampede {

enum class Durability : uint8_t { kDisk, kMemory };

// Whose turn it is to acknowledge a write before their disk does.
enum class SyncSchedule : uint8_t { kConstant, kRandom, kRoundRobin };

constexpr std::string_view kOrderedProtocol = "ordered";

// The same on every replica.
struct ClusterSettings {
  GroupId group{};
  Durability durability = Durability::kDisk;
  uint8_t early_ackers = 0;  // For each entry. It counts up to M, and is taken out of M.
  SyncSchedule sync_schedule = SyncSchedule::kRoundRobin;
  uint16_t packet_bytes = kDefaultPacketBytes;
  bool use_sequencer = true;
  // The table of answered requests forgets its least recent client process past either bound.
  uint32_t max_sessions = 4096;
  uint32_t max_session_bytes = 16 << 20;
  std::string protocol{kOrderedProtocol};
  STAMPEDE_FIELDS(group, durability, early_ackers, sync_schedule, packet_bytes, use_sequencer,
                  max_sessions, max_session_bytes, protocol)

  bool is_ordered() const { return protocol == kOrderedProtocol; }
};

// Affects speed and memory, never results. The simulator shrinks these to reach rare paths.
struct Tuning {
  Micros heartbeat_us = 10'000;
  Micros idle_heartbeat_us = 500'000;
  Micros min_timeout_us = 50'000;         // Silence before a peer or the sequencer is suspected.
  Micros lazy_sync_us = 2'000;            // How far the slow commit trails the fast path.
  Micros reorder_us = 500;                // How long a gap may be mere reordering.
  Micros distrust_us = 2'000'000;         // Host-only time after the sequencer has lied.
  uint32_t window_slots = 4096;           // Packets kept ahead of the log.
  uint64_t log_bytes = 8 << 20;           // Executed entries kept for peers that fall behind...
  uint64_t pinned_log_bytes = 256 << 20;  // ...and at most, while one is catching up.
  uint64_t uncommitted_bytes = 16 << 20;  // Past this the leader takes no more requests.
  uint64_t checkpoint_bytes = 64 << 20;   // The least log on disk that is worth a snapshot.
  uint32_t snapshot_chunk_bytes = 64 << 10;
  uint32_t cached_sessions = 4096;  // Client processes whose keys stay derived.
  LogTuning disk;
};

struct ReplicaConfig {
  ClusterSettings cluster;
  ReplicaId self{};
  Key control{};                       // Shared by the control plane and this incarnation alone.
  Directive directive;                 // The first. Its table holds this start's incarnation.
  std::vector<DiskKey> old_disk_keys;  // Rising, for the files that earlier starts have left.
  // Given only to incarnation 1 of a founding replica, while the founding roster stands: it
  // installs the first view, which the roster's first replica leads. The mark is empty for a new
  // cluster, and for a restored one names the snapshot on the disk.
  std::optional<WriteMark> first_view;
  // The newest commit that the control plane has recorded. No view starts without it.
  WriteMark witnessed;
  Tuning tuning;  // Not provisioned: an enclave runs on the defaults.
  STAMPEDE_FIELDS(cluster, self, control, directive, old_disk_keys, first_view, witnessed)
};

// Null if a replica can run with `config`, or else what is wrong with it.
const char* config_error(const ReplicaConfig& config);
// Null if the cluster's protocol can follow `directive`, which makes sense in itself.
const char* protocol_error(const ClusterSettings& cluster, const Directive& directive);

}  // namespace stampede
