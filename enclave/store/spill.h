// A queue of byte strings that keeps all but its two ends sealed in host memory.
#pragma once

#include <deque>

#include "enclave/store/vault.h"

namespace stampede::store {

class Spill {
 public:
  explicit Spill(Vault& vault) : vault_(vault) {}
  ~Spill() {
    for (const SealedValue& block : blocks_) vault_.release(block);
  }
  Spill(const Spill&) = delete;
  Spill& operator=(const Spill&) = delete;

  void push(ByteView item) {
    Writer{back_}(item);
    if (back_.size() < kBlockBytes) return;
    vault_.seal(back_, blocks_.emplace_back());
    back_.clear();
  }

  // Appends the oldest item to `out`. False if there is none.
  bool pop(Bytes& out) {
    if (unread_.remaining() == 0) refill();
    if (unread_.remaining() == 0) return false;
    append(out, unread_.raw(unread_.varint()));
    return true;
  }

 private:
  static constexpr size_t kBlockBytes = 16 << 10;

  void refill() {
    if (blocks_.empty()) {
      front_.swap(back_);
      back_.clear();
    } else {
      front_ = vault_.open(blocks_.front()).copy();
      vault_.release(blocks_.front());
      blocks_.pop_front();
    }
    unread_ = Reader(front_);
  }

  Vault& vault_;
  Bytes front_;
  Reader unread_{{}};
  std::deque<SealedValue> blocks_;
  Bytes back_;
};

}  // namespace stampede::store
