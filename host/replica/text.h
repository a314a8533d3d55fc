// The small pieces of text that the replica process reads and writes.
#pragma once

#include "host/hex.h"

namespace stampede {

// These throw std::runtime_error or std::invalid_argument, with a line for the user.
std::string read_file(const std::string& path, size_t max_bytes);
std::array<uint8_t, 32> key_from_hex(const std::string& hex);

}  // namespace stampede
