// A queue that can be indexed, and whose items never move.
//
// Unlike std::deque's, its blocks are large and the last one freed is used again. So a queue that
// items stream through allocates nothing, and is read in order from memory.
#pragma once

#include <memory>
#include <utility>

#include "enclave/wire/bytes.h"

namespace stampede {

template <class T>
class Fifo {
 public:
  bool empty() const { return size_ == 0; }
  size_t size() const { return size_; }

  T& operator[](size_t index) { return at(first_ + index); }
  const T& operator[](size_t index) const { return at(first_ + index); }
  T& front() { return (*this)[0]; }
  const T& front() const { return (*this)[0]; }
  T& back() { return (*this)[size_ - 1]; }
  const T& back() const { return (*this)[size_ - 1]; }

  void push_back(T item) {
    if (first_ + size_ == blocks_.size() * kBlockItems) {
      blocks_.push_back(spare_ ? std::move(spare_) : std::make_unique<Block>());
    }
    at(first_ + size_++) = std::move(item);
  }

  void pop_front() {
    drop(front());
    --size_;
    if (++first_ < kBlockItems) return;
    first_ = 0;
    spare_ = std::move(blocks_.front());
    blocks_.erase(blocks_.begin());
  }

  void pop_back() {
    drop(back());
    if ((first_ + --size_) % kBlockItems != 0) return;
    spare_ = std::move(blocks_.back());
    blocks_.pop_back();
  }

  void shrink_to(size_t size) {
    while (size_ > size) pop_back();
  }

 private:
  static constexpr size_t kBlockItems = 256;
  using Block = std::array<T, kBlockItems>;

  T& at(size_t place) const { return (*blocks_[place / kBlockItems])[place % kBlockItems]; }
  static void drop(T& item) {
    if constexpr (!std::is_trivially_destructible_v<T>) item = T();
  }

  std::vector<std::unique_ptr<Block>> blocks_;
  std::unique_ptr<Block> spare_;
  size_t first_ = 0;  // The place of front() in the first block.
  size_t size_ = 0;
};

}  // namespace stampede
