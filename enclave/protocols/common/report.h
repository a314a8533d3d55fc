#pragma once

#include "enclave/protocols/common/driver.h"

namespace stampede {

// The replica's status, with what is wrong in words.
ReplicaStatus report(const Core& core, const Driver& driver, bool recovering);

}  // namespace stampede
