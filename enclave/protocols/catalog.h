// The protocols and the service that this program can run.
#pragma once

#include "enclave/application.h"

namespace stampede {

// One that is built in, or the application's own. The ordered protocol is not of this kind.
std::optional<ProtocolKind> find_protocol(std::string_view name);

// Null if this program can run the cluster's protocol, or else why not.
const char* application_error(const ClusterSettings& cluster);

// The protocol's own store, or the application's service, or the key-value store. Both references
// outlive the factory.
StateMachineFactory service_factory(const ClusterSettings& cluster, const StoreSettings& settings,
                                    HostMemory& host_memory, Random& random);

}  // namespace stampede
