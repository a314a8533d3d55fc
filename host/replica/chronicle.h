// Logs how a replica's standing changes. It samples, so no peer can make it flood the log.
#pragma once

#include "host/disk/directory_disk.h"
#include "host/replica/enclave_link.h"

namespace stampede {

class Chronicle {
 public:
  void follow(Micros now, EnclaveLink& link, const DirectoryDisk& disk) {
    if (now >= next_look_) look(now, link.status(), disk.statistics());
  }

 private:
  void look(Micros now, ReplicaStatus status, const DirectoryDisk::Statistics& disk);

  Micros next_look_ = 0;
  ReplicaStatus last_;
  std::string last_disk_failure_;
};

}  // namespace stampede
