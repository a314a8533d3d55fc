// `stampede-client govern`: one of the control plane's operations, as JSON on standard input and
// output. controlplane/stampede/governance.py is its caller.
#pragma once

#include "host/client/options.h"

namespace stampede {

// What the cluster refuses is an answer too. Throws if there is none.
void run_govern(const ClientOptions& options);

}  // namespace stampede
