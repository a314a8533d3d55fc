// What a program built on the library replicates, and with which protocols of its own.
#pragma once

#include "enclave/protocols/protocol.h"

namespace stampede {

struct Application {
  StateMachineFactory service;          // Empty for the key-value store.
  std::vector<ProtocolKind> protocols;  // Besides those that are built in.
  // For the simulator's clients: some operation of `service`, chosen by `random`.
  std::function<Bytes(bool writes, uint64_t random)> sample;
};

// A program may define this itself. The library's own gives an empty one.
Application application();

}  // namespace stampede
