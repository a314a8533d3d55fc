#pragma once

#include "enclave/protocols/common/driver.h"
#include "enclave/protocols/protocol.h"

namespace stampede {

// Runs a protocol of `kind` on `core`.
std::unique_ptr<Driver> make_runtime(Core& core, Random& random, const ProtocolKind& kind);

}  // namespace stampede
