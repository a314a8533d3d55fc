// Hands the sealed files to the control plane, for a backup. They are as secret as the disk is.
//
//   files              opens them all, and answers {"files": {NAME: SIZE}}
//   read NAME OFFSET   answers {"data": BASE64}, which is empty at the end
//   release            closes them
#pragma once

#include <map>
#include <optional>
#include <string>

#include "enclave/wire/ids.h"
#include "host/transport/descriptor.h"

namespace stampede {

class DiskExport {
 public:
  explicit DiskExport(std::string directory) : directory_(std::move(directory)) {}

  // Null for any other request.
  std::optional<std::string> answer(const std::string& request);

 private:
  std::string open_all();
  std::string read(const std::string& name, int64_t offset) const;

  const std::string directory_;
  // Open, so that a snapshot which replaces them meanwhile takes none away.
  std::map<std::string, Descriptor> files_;
  Micros last_used_ = 0;
};

}  // namespace stampede
