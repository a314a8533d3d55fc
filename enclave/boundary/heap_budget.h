// Shares out a heap whose size is fixed, so that a full store refuses writes long before an
// allocation fails.
//
//   1/4   the store: its keys, their metadata and its history
//   1/4   a second store, while a snapshot is received
//   3/16  the log, at its longest while a peer catches up
//   1/8   what it takes to undo uncommitted operations
//   3/16  sessions, the window of packets, disk buffers, and the allocator's waste
#pragma once

#include "enclave/boundary/provision.h"

namespace stampede {

// Lowers the bounds of the replica's Tuning to their shares. The store's bounds decide results, so
// they are never lowered: if they do not fit, the result says so in one line.
std::optional<std::string> fit_to_heap(Provision& provision, uint64_t heap_bytes);

}  // namespace stampede
