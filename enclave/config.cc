#include "enclave/config.h"

namespace stampede {
namespace {

const char* cluster_error(const ClusterSettings& cluster) {
  if (cluster.durability > Durability::kMemory) return "unknown durability";
  if (cluster.sync_schedule > SyncSchedule::kRoundRobin) return "unknown sync schedule";
  if (cluster.packet_bytes < kMinPacketBytes || cluster.packet_bytes > kMaxPacketBytes) {
    return "the packet size is not between 512 and 8972 bytes";
  }
  if (cluster.max_sessions == 0) return "no room for any client process";
  return nullptr;
}

}  // namespace

const char* protocol_error(const ClusterSettings& cluster, const Directive& directive) {
  const bool founding = directive.roster.number == RosterNumber{1} && !directive.target &&
                        directive.members.size() == directive.roster.ids.size();
  return cluster.is_ordered() || founding ? nullptr
                                          : "only the ordered protocol can change members";
}

const char* config_error(const ReplicaConfig& config) {
  if (const char* error = cluster_error(config.cluster)) return error;
  const Directive& directive = config.directive;
  if (const char* error = directive_error(directive)) return error;
  if (const char* error = protocol_error(config.cluster, directive)) return error;
  const Member* self = find_member(directive.members, config.self);
  if (self == nullptr) return "this replica is not a member";
  if (config.first_view &&
      (self->incarnation != Incarnation{1} || !directive.roster.has(self->id))) {
    return "the first view is only for the first incarnation of a voter";
  }
  return nullptr;
}

}  // namespace stampede
