#pragma once

#include "enclave/protocols/ordered/views.h"

namespace stampede {

// The replica's status, with what is wrong in words.
ReplicaStatus report(const Core& core, const Views& views, bool recovering);

}  // namespace stampede
