// The first chunk of every snapshot, on disk, on the wire and in a backup.
#pragma once

#include "enclave/wire/ids.h"

namespace stampede {

constexpr uint8_t kSnapshotFormat = 2;

// One chunk of governing state follows it, then `session_chunks` chunks of the table of answered
// requests, then the state machine's.
struct SnapshotHeader {
  uint8_t format = kSnapshotFormat;
  LogPoint point;
  WriteMark last_write;
  uint32_t session_chunks = 0;
  STAMPEDE_FIELDS(format, point, last_write, session_chunks)
};

}  // namespace stampede
