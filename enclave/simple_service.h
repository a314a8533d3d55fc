// Makes a StateMachine of a plain value, for a service that fits into the enclave's memory twice.
//
//   struct State {
//     void apply(ByteView operation, Bytes& result);        // Deterministic. Any bytes may come.
//     void query(ByteView operation, Bytes& result) const;
//     STAMPEDE_FIELDS(...)                                  // All that it holds.
//   };
//
// It keeps the committed state beside the newest one, and the operations between them. So each
// operation runs twice, an undo copies the state, and a snapshot encodes it in one step.
#pragma once

#include <algorithm>
#include <deque>
#include <utility>

#include "enclave/state_machine.h"

namespace stampede {

template <class State>
class SimpleService final : public StateMachine {
 public:
  void query(ByteView operation, Bytes& result) override {
    run(result, [&] { std::as_const(newest_).query(operation, scratch_); });
  }

  void apply(ByteView operation, Bytes& result) override {
    run(result, [&] { newest_.apply(operation, scratch_); });
    open_.push_back(operation.copy());
  }

  Version version() const override { return Version{committed_count_ + open_.size()}; }

  void undo_to(Version version) override {
    if (version == this->version()) return;
    open_.resize(raw(version) - committed_count_);
    newest_ = committed_;
    for (const Bytes& operation : open_) repeat(newest_, operation);
  }

  void commit_to(Version version) override {
    for (; committed_count_ < raw(version); ++committed_count_, open_.pop_front()) {
      repeat(committed_, open_.front());
    }
  }

  std::unique_ptr<SnapshotReader> snapshot() override {
    return std::make_unique<Chunks>(encode(newest_));
  }

  bool restore(ByteView chunk) override {
    append(restored_, chunk);
    return true;
  }

  bool finish_restore() override {
    if (!decode(std::exchange(restored_, {}), committed_)) return false;
    newest_ = committed_;
    return true;
  }

  bool maintain() override { return false; }
  const char* fault() const override { return nullptr; }

 private:
  class Chunks final : public SnapshotReader {
   public:
    explicit Chunks(Bytes bytes) : bytes_(std::move(bytes)) {}

    bool next(size_t size_hint, Bytes& chunk) override {
      const ByteView part = ByteView(bytes_).sub(given_, std::max<size_t>(size_hint, 1));
      append(chunk, part);
      given_ += part.size();
      return !part.empty();
    }

   private:
    const Bytes bytes_;
    size_t given_ = 0;
  };

  // The state gets an empty result, so it cannot touch those of other operations.
  template <class Call>
  void run(Bytes& result, Call call) {
    scratch_.clear();
    call();
    append(result, scratch_);
  }

  void repeat(State& state, ByteView operation) {
    scratch_.clear();
    state.apply(operation, scratch_);
  }

  State committed_{};
  State newest_{};
  uint64_t committed_count_ = 0;
  std::deque<Bytes> open_;
  Bytes restored_;
  Bytes scratch_;
};

template <class State>
StateMachineFactory replicate() {
  return [] { return std::make_unique<SimpleService<State>>(); };
}

}  // namespace stampede
