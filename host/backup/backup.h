// A backup is a replica's snapshot, sealed again under a key that outlives the cluster.
//
// These run on the owner's machine, and throw std::runtime_error with one line.
#pragma once

#include "host/backup/chunk_reader.h"

namespace stampede::backup {

// Copies the newest whole snapshot of a data directory, which may be in use, to `out`.
SnapshotHeader export_snapshot(const std::string& data_directory,
                               const std::vector<DiskKey>& disk_keys, const Descriptor& out,
                               const Key& backup_key);

// Fills an empty data directory with a sealed log that holds just the backup's snapshot.
SnapshotHeader seed_directory(const Descriptor& in, const Key& backup_key,
                              const std::string& data_directory, const DiskKey& disk_key);

}  // namespace stampede::backup
