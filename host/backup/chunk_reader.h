// Reads the chunks of one snapshot or backup file, through blocking calls.
#pragma once

#include <functional>

#include "enclave/protocols/snapshot_header.h"
#include "enclave/sealed_log/format.h"
#include "host/transport/descriptor.h"

namespace stampede::backup {

// The file is not what it should be, as opposed to a failure of the system.
struct BadFile : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using ChunkSink = std::function<void(ByteView chunk)>;

// Gives every chunk to `sink`, and returns the first, decoded. Throws BadFile, perhaps after some
// chunks, unless the file is whole, of this kind and sealed under `key`.
SnapshotHeader read_chunks(const Descriptor& file, const std::vector<DiskKey>& keys,
                           sealed::FileKind kind, const ChunkSink& sink);

}  // namespace stampede::backup
