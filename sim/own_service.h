// An application's own service, dressed as the key-value store so that the same checks judge it.
// Each operation is a revision, and a result has the service's as its `items`.
#pragma once

#include "enclave/store/store.h"
#include "sim/operations.h"

namespace stampede::sim {

bool has_own_service();

// Of the application's service if it has one, and else the real store.
std::unique_ptr<Store> make_checked_store(const StoreSettings& settings, HostMemory& memory,
                                          Random& random);

// One of the application's samples. `serial` makes it unique, and the service never sees that.
Operation own_operation(bool writes, uint64_t serial, uint64_t random);

}  // namespace stampede::sim
