// What a host and its enclave agree on: the calls, their encoded arguments, and the three rings.
#pragma once

#include "enclave/boundary/ring.h"
#include "enclave/status.h"

namespace stampede {

// In the order of an enclave's life.
enum class Call : uint32_t {
  kStart,      // StartRequest. Once.
  kAttest,     // AttestRequest -> AttestAnswer. Each call retires the key of the one before.
  kProvision,  // A sealed provision. Succeeds once.
  kStep,       // -> Micros, the deadline for the next step. All else passes through the rings.
  kStatus,     // -> ReplicaStatus, as transfer_status() lays it out.
  kSnapshot,
  kDirect,  // A SealedDirective.
};

enum class CallOutcome : uint32_t {
  kOk,
  kBusy,        // Another call is running.
  kBadBuffer,   // Too large, too small, or not wholly outside the enclave.
  kOutOfOrder,  // Or no such call.
  kRefused,     // The output says why, in one line. The enclave is as it was.
  kStopped,     // The output says why, in one line. So will that of every later call.
};

// Both buffers are the host's.
struct CallBuffers {
  const uint8_t* input = nullptr;
  size_t input_size = 0;
  uint8_t* output = nullptr;
  size_t output_capacity = 0;
};

struct CallResult {
  CallOutcome outcome = CallOutcome::kOk;
  uint32_t output_size = 0;
};

// No input or output is larger, and no output buffer may be smaller.
constexpr size_t kMaxCallBytes = 64 << 10;

using PublicKey = std::array<uint8_t, 32>;
using Nonce = std::array<uint8_t, 32>;

constexpr uint32_t kBoundaryVersion = 1;

struct StartRequest {
  uint32_t version = kBoundaryVersion;
  uint64_t rings = 0;  // The address of Rings::kBytes zeroed bytes.
  PublicKey owner{};   // Ed25519.
  STAMPEDE_FIELDS(version, rings, owner)
};

struct AttestRequest {
  Nonce nonce{};
  bool from_hardware = false;
  STAMPEDE_FIELDS(nonce, from_hardware)
};

struct AttestAnswer {
  PublicKey enclave_key{};  // X25519.
  Bytes evidence;           // Unless from hardware, the bare claims, which prove nothing.
  STAMPEDE_FIELDS(enclave_key, evidence)
};

// Disk requests have a ring of their own, so that a slow disk holds up no packet.
struct Rings {
  static constexpr size_t kCapacity = 8 << 20;
  static constexpr size_t kRingBytes = RingMemory::bytes_for(kCapacity);
  static constexpr size_t kBytes = 3 * kRingBytes;

  explicit Rings(uint8_t* base)
      : inbound{base, kCapacity},
        packets{base + kRingBytes, kCapacity},
        disk_requests{base + 2 * kRingBytes, kCapacity} {}

  RingMemory inbound;  // Ticks, packets and disk completions.
  RingMemory packets;
  RingMemory disk_requests;
};

// Writes a status to a Writer, or reads one from a Reader.
template <class Codec, class Status>
void transfer_status(Codec& codec, Status& status) {
  codec(status.self, status.role, status.serving, status.suspicious, status.rolled_back,
        status.problem, status.view, status.epoch, status.fast_set, status.log_start,
        status.log_end, status.committed, status.executed, status.report, status.report_proof,
        status.stored_snapshot, status.log_bytes, status.voters, status.members, status.addresses,
        status.key_generation);
  for (auto& value : status.counters.values) codec(value);
}

}  // namespace stampede
