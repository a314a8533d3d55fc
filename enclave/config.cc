#include "enclave/config.h"

#include <algorithm>

#include "enclave/protocols/quorum.h"

namespace stampede {
namespace {

const char* cluster_error(const ClusterSettings& cluster) {
  if (cluster.durability > Durability::kMemory) return "unknown durability";
  if (cluster.sync_schedule > SyncSchedule::kRoundRobin) return "unknown sync schedule";
  if (cluster.max_crashed > 3 || cluster.max_rolled_back > 3) {
    return "F and M are at most 3: larger sizes are not model-checked";
  }
  if (cluster.early_ackers > cluster.max_rolled_back) return "more early acknowledgers than M";
  if (cluster.packet_bytes < kMinPacketBytes || cluster.packet_bytes > kMaxPacketBytes) {
    return "the packet size is not between 512 and 8972 bytes";
  }
  if (cluster.max_sessions == 0) return "no room for any client process";
  return nullptr;
}

}  // namespace

const char* config_error(const ReplicaConfig& config) {
  if (const char* error = cluster_error(config.cluster)) return error;
  const auto& members = config.members;
  if (members.size() != Quorum(config.cluster).replicas()) {
    return "the number of replicas is not max(M, F) + F + 1";
  }
  const auto out_of_order = [](const Member& a, const Member& b) { return a.id >= b.id; };
  if (std::adjacent_find(members.begin(), members.end(), out_of_order) != members.end()) {
    return "the replica ids do not rise";
  }
  const auto self = std::find_if(members.begin(), members.end(),
                                 [&](const Member& member) { return member.id == config.self; });
  if (self == members.end()) return "this replica is not a member";
  for (const Member& member : members) {
    if (member.incarnation == Incarnation{}) return "an incarnation is 0";
  }
  if (config.first_view && self->incarnation != Incarnation{1}) {
    return "the first view is only for the first incarnation";
  }
  return nullptr;
}

}  // namespace stampede
