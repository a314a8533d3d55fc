// The client's side of the protocol, as a pure state machine.
//
// One thread drives it: submit operations and hand it packets, then call step(), which packs what
// is waiting into packets. Operations that are open together may take effect in any order.
#pragma once

#include <memory>

#include "enclave/crypto/key.h"
#include "enclave/platform/network.h"
#include "enclave/wire/limits.h"

namespace stampede {

enum class Access : uint8_t { kRead, kWrite };

enum class Outcome : uint8_t {
  kOk,  // Committed. The result is the state machine's.
  // These are known not to have taken effect.
  kTooLarge,     // Over kMaxOperationBytes.
  kOverloaded,   // The queue of waiting operations is full.
  kUnavailable,  // Timed out: a read, or a write that never left.
  kDenied,       // This client may not use the service.
  // These may or may not have taken effect.
  kUndecided,   // A write timed out, or the cluster no longer remembers its result.
  kRolledBack,  // The cluster lacks a write that this client saw committed.
};

struct ClientConfig {
  GroupId group{};
  ClientId client{};
  Key key{};                        // Its own, which opens the tickets for its traffic keys.
  SessionId session{};              // Fresh random bytes for each ClientCore.
  std::vector<ReplicaId> replicas;  // To start with. They tell it of later members.
  uint64_t reply_address = 0;       // The transport's 56-bit address of this client.
  uint16_t packet_bytes = kDefaultPacketBytes;
  WriteMark seen;  // The newest commit that an earlier process of this client saw.

  Micros timeout_us = 5'000'000;
  uint32_t max_batch = UINT32_MAX;  // Operations in one packet.
  uint32_t max_queued_operations = 65'536;
  uint64_t max_queued_bytes = 256 << 20;
};

struct Completion {
  uint64_t tag = 0;
  Outcome outcome = Outcome::kOk;
  bool fast = false;  // Committed by the whole fast set, in one round trip.
  ByteView result;    // Valid only during the call.
};

class CompletionSink {
 public:
  virtual ~CompletionSink() = default;

  // Called from receive() and step(). It may call submit(), and nothing else.
  virtual void complete(const Completion& completion) = 0;
};

struct ClientStatus {
  ViewNumber view;  // Round 0 until a replica has answered. A wrong or revoked key gets no answer.
  bool sequenced = false;
  bool heard = false;  // Some replica has answered, with or without a view.
  WriteMark seen;
  uint64_t packets_sent = 0;
  uint64_t packets_received = 0;
  uint64_t packets_rejected = 0;
  uint64_t retries = 0;
};

class ClientCore {
 public:
  ClientCore(const ClientConfig& config, Network& network, CompletionSink& sink);
  ~ClientCore();

  // kOk means that `tag` will complete exactly once. Anything else is final, with no completion.
  Outcome submit(uint64_t tag, Access access, ByteView operation, Micros now);

  // While this is on, status().seen follows each committed write of any client promptly. It is how
  // a watcher knows when to read again.
  void listen(bool on);

  void receive(ByteView packet, Micros now);

  // Returns the time by which it wants the next call.
  Micros step(Micros now);

  ClientStatus status() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace stampede
