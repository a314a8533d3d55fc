// The answer to `status` on the control socket.
#pragma once

#include "host/disk/directory_disk.h"
#include "host/replica/enclave.h"
#include "host/transport/transport.h"

namespace stampede {

struct ProcessStatus {
  ReplicaStatus replica;  // Of an enclave that is still attesting, incarnation 0.
  EvidenceKind tee{};
  uint64_t enclave_steps = 0;
  TransportCounters transport;
  DirectoryDisk::Statistics disk;
};

// `{"ok":true}`, or the error.
std::string outcome_json(const std::optional<std::string>& error);

// One line of JSON, with this process's CPU time and memory added.
std::string status_json(const ProcessStatus& process);

}  // namespace stampede
