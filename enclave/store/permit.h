// Whether a limited client may send an operation. The answer never depends on what the store holds.
#pragma once

#include "enclave/grant.h"

namespace stampede::store {

// Looks at both branches of every transaction. The executor does the rest: it hides others' leases,
// and the keys that a listing must leave out.
bool permits(const Grant& grant, const kv::Operation& operation);

}  // namespace stampede::store
