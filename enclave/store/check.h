// The checks that an operation must pass whatever the store holds. They are etcd's, in its order.
#pragma once

#include "enclave/wire/kv.h"

namespace stampede::store {

kv::Error check(const kv::Operation& operation);

}  // namespace stampede::store
