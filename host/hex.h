// Bytes as hexadecimal digits, and back.
#pragma once

#include <charconv>
#include <optional>
#include <stdexcept>
#include <string>

#include "enclave/wire/bytes.h"

namespace stampede {

inline std::string to_hex(ByteView bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (const uint8_t byte : bytes) hex += {kDigits[byte >> 4], kDigits[byte & 15]};
  return hex;
}

// Empty unless `digits` is nothing but pairs of hexadecimal digits.
inline std::optional<Bytes> parse_hex(std::string_view digits) {
  if (digits.size() % 2 != 0) return std::nullopt;
  Bytes bytes(digits.size() / 2);
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char* pair = &digits[2 * i];
    if (std::from_chars(pair, pair + 2, bytes[i], 16).ptr != pair + 2) return std::nullopt;
  }
  return bytes;
}

inline Bytes from_hex(std::string_view digits) {
  if (std::optional<Bytes> bytes = parse_hex(digits)) return std::move(*bytes);
  throw std::invalid_argument("expected pairs of hexadecimal digits");
}

}  // namespace stampede
