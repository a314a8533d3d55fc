// Secret keys, and the one way to derive a key from another.
#pragma once

#include "enclave/wire/codec.h"

namespace stampede {

using Key = std::array<uint8_t, 32>;

// HKDF-Expand with SHA-256, for 32 bytes.
Key hkdf_expand(const Key& parent, ByteView info);

// The child of `parent` for one purpose. HKDF's info is the label, a zero byte and the encoded
// context. A label is always used with the same types of context.
template <class... Context>
Key derive_key(const Key& parent, std::string_view label, const Context&... context) {
  return hkdf_expand(parent, encode(Rest{ByteView(label)}, uint8_t{0}, context...));
}

}  // namespace stampede
