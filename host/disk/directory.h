// The numbered files of one directory. Any thread may call; the calls block, and throw
// std::system_error.
#pragma once

#include <map>

#include "enclave/platform/disk.h"
#include "host/disk/file.h"

namespace stampede {

// Sixteen hexadecimal digits and ".sealed".
std::string file_name(FileId id);

class Directory {
 public:
  explicit Directory(const std::string& path);

  int fd() const { return fd_.get(); }
  // With their sizes. Other names are left out, and never touched.
  std::map<FileId, uint64_t> list() const;
  std::shared_ptr<File> open(FileId id, File::Mode mode);
  void remove(FileId id);

 private:
  Descriptor fd_;
  std::mutex mutex_;
  std::map<FileId, std::shared_ptr<File>> open_files_;
};

// The result of DiskOp::kList.
Bytes encode_listing(const std::map<FileId, uint64_t>& files);

}  // namespace stampede
