// Each adds its methods to the backend's server. They keep no state of their own.
#pragma once

#include "host/gateway/etcd/backend.h"

namespace stampede::etcd {

void serve_kv(Backend& backend);
void serve_leases(Backend& backend);
// Also the member list and gRPC's health check.
void serve_maintenance(Backend& backend);

}  // namespace stampede::etcd
