// One open file, used through blocking calls. They throw std::system_error.
#pragma once

#include <mutex>

#include "enclave/wire/bytes.h"
#include "host/disk/aligned_buffer.h"
#include "host/transport/descriptor.h"

namespace stampede {

// Aligned transfers bypass the page cache where the file system allows it: the cache would cost a
// copy, hold data that is never read again, and save up a snapshot for one long flush.
class File {
 public:
  enum class Mode : uint8_t { kReadOnly, kExisting, kCreate };

  File(int directory, std::string name, Mode mode);

  // The result lies in `buffer`.
  ByteView read(uint64_t offset, size_t size, AlignedBuffer& buffer);
  void write(uint64_t offset, ByteView data);
  // Writes, and makes the file and its name durable. It may add zeros to the end of the file.
  void sync(uint64_t offset, ByteView data);

 private:
  void write_all(uint64_t offset, ByteView data);
  void write_zeros_ahead(uint64_t end);

  int directory_;
  std::string name_;
  Descriptor cached_;
  Descriptor direct_;  // Closed if the file system has no direct I/O.

  std::mutex writing_;
  uint64_t known_size_ = 0;  // The file is at least this long.
  bool name_is_durable_ = false;
};

}  // namespace stampede
