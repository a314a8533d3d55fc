#pragma once

#include <charconv>
#include <optional>

#include "enclave/wire/bytes.h"

namespace stampede {

// Empty unless `digits` is nothing but pairs of hexadecimal digits.
inline std::optional<Bytes> from_hex(std::string_view digits) {
  if (digits.size() % 2 != 0) return std::nullopt;
  Bytes bytes(digits.size() / 2);
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char* pair = &digits[2 * i];
    if (std::from_chars(pair, pair + 2, bytes[i], 16).ptr != pair + 2) return std::nullopt;
  }
  return bytes;
}

}  // namespace stampede
