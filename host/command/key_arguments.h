// The command lines of put, get and del.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace stampede {

using Words = std::vector<std::string>;

struct KeyArguments {
  enum class Verb : uint8_t { kPut, kGet, kDel };

  Verb verb = Verb::kGet;
  Words operands;  // The key, unless `key_fd` has it, and then a put's value.
  std::optional<int> key_fd;
  bool hex = false;  // Of the operands.
  bool prefix = false;
  bool keys_only = false;
  double timeout_seconds = 5;
};

// Nothing if `words` start with none of the three. Prints the help and exits if they ask for it,
// and throws if they are wrong.
std::optional<KeyArguments> parse_key_arguments(const Words& words);

}  // namespace stampede
