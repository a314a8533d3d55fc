// Affects the sealed log's speed and memory, never its results or what it can read. The simulator
// shrinks these to reach rare paths.
#pragma once

#include "enclave/platform/disk.h"

namespace stampede {

struct LogTuning {
  // Writes are padded to this, so that none touches a sector that holds synced data.
  uint32_t block_bytes = 4096;
  // The largest write or read: a multiple of `block_bytes`, and at least 512.
  uint32_t transfer_bytes = kMaxDiskTransferBytes;
  Micros flush_us = 1'000'000;  // How long a record stays in memory if nobody asks for a sync.
  Micros retry_us = 50'000;     // After a request has failed.
};

}  // namespace stampede
