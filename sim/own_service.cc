#include "sim/own_service.h"

#include "enclave/application.h"
#include "enclave/crypto/sha256.h"
#include "enclave/wire/kv.h"
#include "sim/ledger.h"

namespace stampede::sim {
namespace {

constexpr uint8_t kSerialFollows = 0xff;  // No operation of the store's starts so.

class OwnService final : public Store {
 public:
  void query(ByteView operation, Bytes& result) override {
    Bytes own;
    machine_->query(bare(operation), own);
    kv::append_result(result, {{}, usage().revision, own});
  }
  void apply(ByteView operation, Bytes& result) override {
    Bytes own;
    machine_->apply(bare(operation), own);
    versions_.push_back(machine_->version());
    kv::append_result(result, {{}, usage().revision, own});
  }
  void query_within(const Grant& /*grant*/, ByteView /*operation*/, Bytes& /*result*/) override {}
  void apply_within(const Grant& /*grant*/, ByteView /*operation*/, Bytes& /*result*/) override {}
  uint64_t work() const override { return machine_->work(); }

  Version version() const override { return Version{committed_ + versions_.size() - 1}; }
  void undo_to(Version version) override {
    versions_.resize(raw(version) - committed_ + 1);
    machine_->undo_to(versions_.back());
  }
  void commit_to(Version version) override {
    for (; committed_ < raw(version); ++committed_) versions_.pop_front();
    machine_->commit_to(versions_.front());
  }

  std::unique_ptr<SnapshotReader> snapshot() override {
    return std::make_unique<CountedSnapshot>(raw(version()), machine_->snapshot());
  }
  bool restore(ByteView chunk) override {
    return std::exchange(count_restored_, true) ? machine_->restore(chunk)
                                                : decode(chunk, committed_);
  }
  bool finish_restore() override {
    const bool whole = count_restored_ && machine_->finish_restore();
    versions_ = {machine_->version()};
    return whole;
  }

  bool maintain() override { return machine_->maintain(); }
  const char* fault() const override { return machine_->fault(); }
  StoreUsage usage() const override { return {static_cast<int64_t>(version()) + 1}; }

  Digest hash() override {
    Bytes whole;
    for (const auto reader = machine_->snapshot(); reader->next(SIZE_MAX / 2, whole);) {
    }
    return sha256(whole);
  }

 private:
  static ByteView bare(ByteView operation) {
    const bool numbered = operation.size() > sizeof(uint64_t) && operation[0] == kSerialFollows;
    return numbered ? operation.sub(1 + sizeof(uint64_t)) : operation;
  }

  const std::unique_ptr<StateMachine> machine_ = application().service();
  uint64_t committed_ = 0;
  std::deque<Version> versions_{machine_->version()};  // The machine's, from the last commit on.
  bool count_restored_ = false;
};

}  // namespace

bool has_own_service() { return static_cast<bool>(application().service); }

std::unique_ptr<Store> make_checked_store(const StoreSettings& settings, HostMemory& memory,
                                          Random& random) {
  if (has_own_service()) return std::make_unique<OwnService>();
  return make_store(settings, memory, random);
}

Operation own_operation(bool writes, uint64_t serial, uint64_t random) {
  const auto sample = application().sample;
  const Bytes bytes = sample ? sample(writes, random) : encode(random);
  return {writes ? Access::kWrite : Access::kRead, encode(kSerialFollows, serial, Rest{bytes}),
          (writes ? "write #" : "read #") + std::to_string(serial)};
}

}  // namespace stampede::sim
