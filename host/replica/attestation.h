// Carries an enclave's evidence to the control plane, and the sealed provision back.
#pragma once

#include <functional>

#include "host/replica/enclave_link.h"
#include "host/replica/host_credential.h"
#include "host/replica/options.h"
#include "host/replica/tls_stream.h"

namespace stampede {

class Attestation {
 public:
  Attestation(const ReplicaOptions& options, const TlsIdentity& identity, const Enclave& enclave,
              EnclaveLink& link);

  // Provisions the enclave, and calls `meanwhile` every few milliseconds while it waits. Throws
  // std::system_error if the connection fails or the control plane is not ready, which is worth
  // another try, and otherwise std::runtime_error with the reason for a refusal.
  void run(const std::function<void()>& meanwhile);

 private:
  std::string evidence_message(const Nonce& nonce);

  const ReplicaOptions& options_;
  const TlsIdentity& identity_;
  const EvidenceKind kind_;
  EnclaveLink& link_;
  const HostCredential credential_;
  // What stands before the claims in simulated evidence: the hash of the enclave's file, on the
  // host's word alone.
  Bytes simulated_measurement_;
};

}  // namespace stampede
