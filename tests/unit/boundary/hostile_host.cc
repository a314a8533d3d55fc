#include "tests/unit/boundary/hostile_host.h"

#include <set>
#include <sstream>
#include <utility>

#include "enclave/boundary/boundary.h"
#include "enclave/platform/simulated/simulated_tee.h"
#include "host/replica/text.h"
#include "tests/unit/protocol/configs.h"

namespace stampede {

thread_local bool heap_is_exhausted = false;

namespace {

// The simulated platform has no inside. This one calls a buffer so, and its boundary is the real
// one.
class FencedEnclave final : public Enclave, private SimulatedTee {
 public:
  FencedEnclave(HostMemory& memory, ByteView& inside) : SimulatedTee(memory) { inside = inside_; }

  CallResult enter(Call call, const CallBuffers& buffers) override {
    return boundary_.enter(call, buffers);
  }
  EvidenceKind kind() const override { return EvidenceKind::kSimulated; }
  std::string image() const override { return {}; }

 private:
  bool is_outside(const uint8_t* start, size_t size) const override {
    return start + size <= inside_.data() || start >= inside_.data() + inside_.size();
  }

  const Bytes inside_ = Bytes(4096);
  Boundary boundary_{*this};
};

#ifdef ENCLAVE_IMAGE
std::set<std::pair<uintptr_t, uintptr_t>> large_writable_mappings() {
  std::set<std::pair<uintptr_t, uintptr_t>> found;
  std::istringstream maps(read_file("/proc/self/maps", 1 << 24));
  for (std::string line; std::getline(maps, line);) {
    const uintptr_t start = std::stoull(line, nullptr, 16);
    const uintptr_t end = std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
    if (end - start >= 256 << 20 && line.find(" rw") != std::string::npos) {
      found.emplace(start, end);
    }
  }
  return found;
}

// In the SDK's simulation mode, the heap is the large mapping that loading adds.
std::unique_ptr<Enclave> load_and_find_heap(HostMemory& memory, ByteView& inside) {
  const auto before = large_writable_mappings();
  auto enclave = load_open_enclave(ENCLAVE_IMAGE, true, memory);
  for (const auto& [start, end] : large_writable_mappings()) {
    if (before.count({start, end}) == 0) inside = {reinterpret_cast<uint8_t*>(start), end - start};
  }
  return enclave;
}
#endif

ClientConfig client_config() {
  const ReplicaConfig replica = HostileHost::provision().config;
  return {
      replica.cluster.group, kTestClient, test_vault().identity(kTestClient), {1}, {replica.self}};
}

}  // namespace

HostileHost::HostileHost([[maybe_unused]] EvidenceKind platform)
    : client_(client_config(), from_client_, *this) {
  HostMemory& memory = *this;
#ifdef ENCLAVE_IMAGE
  if (platform != EvidenceKind::kSimulated) enclave = load_and_find_heap(memory, inside);
#endif
  if (!enclave) enclave = std::make_unique<FencedEnclave>(memory, inside);
}

CallOutcome HostileHost::call(Call call, ByteView input) {
  const CallResult result =
      enclave->enter(call, {input.data(), input.size(), output.data(), output.size()});
  output_size_ = result.output_size;
  return result.outcome;
}

Claims HostileHost::attest() {
  const Nonce nonce{2};
  return {kProvisionVersion, nonce, link->attest(nonce).enclave_key, owner.public_key()};
}

Provision HostileHost::provision() {
  Provision provision;
  ReplicaConfig& config = provision.config;
  config = test_config({{{}, ReplicaId{0}, Incarnation{1}}});
  config.cluster = {GroupId{1}, Durability::kMemory};
  config.cluster.use_sequencer = false;
  config.first_view.emplace();
  provision.store.resident_bytes = provision.store.history_bytes = 16 << 20;
  return provision;
}

void HostileHost::bring_up() {
  start();
  link->provision(owner.seal(attest(), encode(provision())));
}

kv::Result HostileHost::run(const kv::Operation& operation) {
  result_.reset();
  client_.submit(0, kv::is_read_only(operation) ? Access::kRead : Access::kWrite,
                 kv::encode_operation(operation), now_);
  while (!result_) turn();
  kv::Result result;
  if (!kv::decode_result(*result_, result)) throw std::runtime_error("the operation failed");
  return result;
}

void HostileHost::turn() {
  now_ += 1000;
  client_.step(now_);
  link->tick(now_);
  for (const Bytes& packet : std::exchange(from_client_.packets, {})) link->deliver(packet);
  Outbox from_replica;
  link->step(from_replica, *this);
  for (const Bytes& packet : from_replica.packets) client_.receive(packet, now_);
}

void HostileHost::poke(RingMemory ring, size_t offset, uint64_t value) {
  __atomic_store_n(reinterpret_cast<uint64_t*>(ring.base + offset), value, __ATOMIC_RELAXED);
}

uint8_t* HostileHost::allocate(size_t size) {
  return on_allocate ? on_allocate(size) : honest_memory.allocate(size);
}

void HostileHost::complete(const Completion& completion) { result_ = completion.result.copy(); }

}  // namespace stampede

void* operator new(size_t size) {
  void* memory = stampede::heap_is_exhausted ? nullptr : std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }
