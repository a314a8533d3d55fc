// The disk seam: numbered files in one directory, used asynchronously.
//
// Requests that are outstanding together may take effect and complete in any order. The host may
// lie in every completion.
#pragma once

#include "enclave/wire/ids.h"

namespace stampede {

enum class FileId : uint64_t {};

enum class DiskOp : uint8_t {
  kList,    // Completes with a (FileId, size) pair of big-endian u64 for each file.
  kRead,    // Completes with up to `size` bytes from `offset`; fewer only at the end of the file.
  kWrite,   // Writes `data` at `offset`, and makes the file if it is missing.
  kSync,    // As kWrite, then makes the file, that write and all its completed writes durable.
            // It may add zeros to the end of the file.
  kRemove,  // Removing a missing file succeeds.
};

enum class DiskError : uint8_t { kNone, kMissing, kFull, kFailed };

constexpr size_t kMaxDiskTransferBytes = 1 << 20;

struct DiskRequest {
  uint64_t id = 0;
  DiskOp op = DiskOp::kList;
  FileId file{};
  uint64_t offset = 0;
  uint32_t size = 0;
  ByteView data;  // At most kMaxDiskTransferBytes. Valid only during submit().
  STAMPEDE_FIELDS(id, op, file, offset, size, data)
};

struct DiskCompletion {
  uint64_t id = 0;
  DiskError error = DiskError::kNone;
  Untrusted data;  // Valid only during the call that delivers it.
};

class Disk {
 public:
  virtual ~Disk() = default;

  // False if there is no room for the request now: submit it again in a later step. The call
  // never calls back.
  virtual bool submit(const DiskRequest& request) = 0;
};

}  // namespace stampede
