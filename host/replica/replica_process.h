// The life of a replica's host: attest, then move batches between the enclave, network and disk.
#pragma once

#include "host/replica/options.h"

namespace stampede {

enum class Ending : uint8_t { kExit, kRestart };

// Returns on SIGTERM or SIGINT, or when it is told to restart. Any other end is an exception, with
// one line that names the cause. No other thread may have been started.
Ending run_replica(const ReplicaOptions& options);

}  // namespace stampede
