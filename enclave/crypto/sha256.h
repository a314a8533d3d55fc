#pragma once

#include "enclave/wire/ids.h"

namespace stampede {

// SHA-256 of `first` followed by `second`.
Digest sha256(ByteView first, ByteView second = {});

}  // namespace stampede
