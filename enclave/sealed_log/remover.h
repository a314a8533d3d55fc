// Removes files in the background, one at a time.
#pragma once

#include <deque>

#include "enclave/sealed_log/disk_port.h"

namespace stampede::sealed {

class Remover {
 public:
  explicit Remover(DiskPort& port) : port_(port), call_(port) {}

  void remove(FileId file) { files_.push_back(file); }

  void step() {
    if (call_.succeeded()) {
      call_.finish();
      files_.pop_front();
    } else if (call_.failed()) {
      // A file that will not go must not keep the others.
      files_.push_back(files_.front());
      files_.pop_front();
    }
    // A write that is still under way would make the file again.
    if (!files_.empty() && !port_.busy_with(files_.front())) {
      call_.run(DiskOp::kRemove, files_.front());
    }
  }

 private:
  DiskPort& port_;
  DiskCall call_;
  std::deque<FileId> files_;
};

}  // namespace stampede::sealed
