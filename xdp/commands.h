// The control socket's requests and replies, each one line of JSON. See docs/sequencers.md.
#pragma once

#include <string_view>

#include "xdp/sequencer.h"

namespace stampede {

// A request that fails is answered with {"error": ...}, which never quotes a key.
std::string run_command(Sequencer& sequencer, std::string_view request);

}  // namespace stampede
