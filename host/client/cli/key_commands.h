// put, get and del. Each throws Failure.
#pragma once

#include "host/client/options.h"

namespace stampede {

constexpr size_t kMaxValueBytes = 3 << 19;

struct KeyArguments {
  std::vector<std::string> operands;  // The key, unless `key_fd` has it, and then a put's value.
  std::optional<int> key_fd;
  bool hex = false;  // Of the operands.
  bool prefix = false;
  bool keys_only = false;
};

void run_put(const ClientOptions& options, const KeyArguments& arguments);
void run_get(const ClientOptions& options, const KeyArguments& arguments);
void run_del(const ClientOptions& options, const KeyArguments& arguments);

}  // namespace stampede
