// Keeps a connection to the control plane, and answers what it asks.
//
// It has a thread of its own, so TLS and a slow network never hold the data path up. The thread
// shares nothing with the replica's: it asks the control socket, as any local program would.
#pragma once

#include <csignal>
#include <thread>

#include "host/replica/options.h"
#include "host/replica/tls_stream.h"

namespace stampede {

// On this signal the process starts its program again.
constexpr int kRestartSignal = SIGUSR1;

class ControlLink {
 public:
  ControlLink(const ReplicaOptions& options, const TlsIdentity& identity);
  ~ControlLink();

 private:
  struct Stopped {};

  void keep_dialling();
  [[noreturn]] void serve(TlsStream& stream);
  std::string ask_replica(const std::string& request);
  // Whether `fd` became ready in time. Throws Stopped.
  bool ready(int fd, int16_t events, int timeout_ms);
  void wait(int fd, int16_t events);

  const ReplicaOptions& options_;
  const TlsIdentity& identity_;
  const Descriptor stop_;
  std::thread thread_;
};

}  // namespace stampede
