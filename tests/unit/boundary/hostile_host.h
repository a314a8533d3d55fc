// A host that can do anything to a real enclave boundary, with one client beside it.
#pragma once

#include <functional>

#include "enclave/wire/kv.h"
#include "host/client/core/client_core.h"
#include "host/replica/enclave_link.h"
#include "host/replica/mapped_memory.h"
#include "tests/unit/boundary/owner.h"

namespace stampede {

// While this is set, operator new fails on this thread. A simulated enclave shares that heap.
extern thread_local bool heap_is_exhausted;

class HostileHost final : private HostMemory, private Disk, private CompletionSink {
 public:
  explicit HostileHost(EvidenceKind platform);

  // Any call, with sound buffers. `output` then holds what the enclave said.
  CallOutcome call(Call call, ByteView input = {});
  std::string said() const { return std::string(ByteView(output).sub(0, output_size_).text()); }

  // The honest steps to a cluster of one replica.
  void start() { link.emplace(*enclave, owner.public_key()); }
  Claims attest();
  static Provision provision();
  void bring_up();

  // Runs an operation to its end. Throws std::runtime_error if the enclave stops.
  kv::Result run(const kv::Operation& operation);
  // One turn of the host's loop and of the client's.
  void turn();

  // Overwrites a word of a ring's memory.
  static void poke(RingMemory ring, size_t offset, uint64_t value);

  // Answers the enclave's requests for memory in place of the honest host, from inside the call.
  std::function<uint8_t*(size_t size)> on_allocate;
  MappedMemory honest_memory;

  const Owner owner{Key{1}};
  ByteView inside;  // Some of the enclave's own memory.
  std::unique_ptr<Enclave> enclave;
  std::optional<EnclaveLink> link;
  Bytes output = Bytes(kMaxCallBytes);

 private:
  struct Outbox final : Network {
    void send(Peer /*to*/, ByteView packet) override { packets.push_back(packet.copy()); }
    std::vector<Bytes> packets;
  };

  uint8_t* allocate(size_t size) override;
  void release(uint8_t* region, size_t size) override { honest_memory.release(region, size); }
  bool submit(const DiskRequest& /*request*/) override { return false; }
  void complete(const Completion& completion) override;

  size_t output_size_ = 0;
  Micros now_ = 1;
  Outbox from_client_;
  ClientCore client_;
  std::optional<Bytes> result_;
};

}  // namespace stampede
