// The disk seam on a real directory.
//
// One thread calls all of this. Worker threads, which block every signal, make the system calls.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>

#include "enclave/platform/disk.h"

namespace stampede {

class DirectoryDisk final : public Disk {
 public:
  // Makes the directory if it is missing, and locks it against other processes. Throws
  // std::runtime_error with one line that names the cause.
  explicit DirectoryDisk(const std::string& directory);
  // Waits for running system calls. Requests that have not started are dropped, as in a crash.
  ~DirectoryDisk() override;

  bool submit(const DiskRequest& request) override;

  // Readable while completions are waiting.
  int fd() const;
  // Hands over the waiting completions, and makes no system call if there are none. One that
  // `deliver` refuses is offered again by the next call. `deliver` may call submit().
  void reap(const std::function<bool(const DiskCompletion&)>& deliver);

  static constexpr std::array<uint64_t, 12> kSyncBoundsUs = {
      100, 250, 500, 1'000, 2'500, 5'000, 10'000, 25'000, 50'000, 100'000, 250'000, 1'000'000};

  struct Statistics {
    uint64_t syncs = 0;
    uint64_t sync_us = 0;  // In all, from submission to completion.
    // Syncs by the first bound that they kept, and then those that kept none.
    std::array<uint64_t, kSyncBoundsUs.size() + 1> sync_counts{};
    uint64_t bytes_written = 0;
    uint64_t bytes_read = 0;
    uint64_t failures = 0;
    std::string last_failure;  // Such as "write 000000000000002a.sealed: No space left on device".
  };
  const Statistics& statistics() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace stampede
