#include "enclave/protocols/catalog.h"

#include "enclave/protocols/abd/abd.h"
#include "enclave/protocols/allconcur/allconcur.h"
#include "enclave/protocols/chain/chain.h"
#include "enclave/protocols/raft/raft.h"

namespace stampede {

__attribute__((weak)) Application application() { return {}; }

std::optional<ProtocolKind> find_protocol(std::string_view name) {
  std::vector<ProtocolKind> kinds = {raft::kind(), chain::kind(), abd::kind(), allconcur::kind()};
  for (const ProtocolKind& own : application().protocols) kinds.push_back(own);
  for (const ProtocolKind& kind : kinds) {
    if (kind.name == name) return kind;
  }
  return std::nullopt;
}

const char* application_error(const ClusterSettings& cluster) {
  if (cluster.is_ordered()) return nullptr;
  const std::optional<ProtocolKind> kind = find_protocol(cluster.protocol);
  if (!kind) {
    return "this program has no protocol of that name: ordered, raft, chain, abd and allconcur are "
           "built in";
  }
  if (kind->make_store != nullptr && application().service) {
    return "this protocol has a store of its own, and cannot replicate the program's service";
  }
  return nullptr;
}

StateMachineFactory service_factory(const ClusterSettings& cluster, const StoreSettings& settings,
                                    HostMemory& host_memory, Random& random) {
  const std::optional<ProtocolKind> kind = find_protocol(cluster.protocol);
  if (kind && kind->make_store != nullptr) {
    return [make = kind->make_store, settings, &host_memory, &random] {
      return make(settings, host_memory, random);
    };
  }
  StateMachineFactory own = application().service;
  return own ? own : store_factory(settings, host_memory, random);
}

}  // namespace stampede
