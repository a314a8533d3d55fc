// The honest host's side of the boundary: the calls, and its ends of the rings.
//
// A call that the enclave does not accept throws std::runtime_error, with the enclave's reason.
#pragma once

#include "host/replica/enclave.h"

namespace stampede {

class EnclaveLink {
 public:
  // Starts the enclave. It will accept a provision from `owner` alone.
  EnclaveLink(Enclave& enclave, const PublicKey& owner);

  AttestAnswer attest(const Nonce& nonce);
  void provision(ByteView sealed) { call(Call::kProvision, sealed); }

  // These queue input for the next step(), and return false if the ring is full.
  bool tick(Micros now) { return inbound_.push({RecordKind::kTick, 0, now}); }
  bool deliver(ByteView packet) { return inbound_.push({RecordKind::kPacket}, packet); }
  bool deliver(const DiskCompletion& completion);
  bool has_room_for_a_batch() const { return inbound_.room() >= Rings::kCapacity / 2; }

  // Runs the replica, passes on what it sent, and returns the deadline for the next step.
  Micros step(Network& network, Disk& disk);

  ReplicaStatus status();
  // Nothing, or why the enclave refuses the directive. It runs on either way.
  std::optional<std::string> direct(ByteView sealed);
  void request_snapshot() { call(Call::kSnapshot); }

  const Rings& rings() const { return rings_; }

 private:
  // The view is valid until the next call.
  ByteView call(Call call, ByteView input = {});

  Enclave& enclave_;
  const std::unique_ptr<uint8_t, void (*)(void*)> memory_;
  const Rings rings_;
  RingWriter inbound_;
  RingReader packets_;
  RingReader disk_requests_;
  Bytes output_;
  Bytes completion_;
};

}  // namespace stampede
