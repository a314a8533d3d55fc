// put, get and del.
#pragma once

#include "host/client/options.h"
#include "host/command/key_arguments.h"

namespace stampede {

// Throws Failure.
void run_key_command(ClientOptions options, const KeyArguments& arguments);

}  // namespace stampede
