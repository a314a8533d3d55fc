// Memory that direct I/O accepts.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

namespace stampede {

// Offsets, sizes and addresses that are multiples of this suit every common device.
constexpr size_t kDirectAlignment = 4096;

constexpr uint64_t align_up(uint64_t size) {
  return (size + kDirectAlignment - 1) / kDirectAlignment * kDirectAlignment;
}

class AlignedBuffer {
 public:
  // Loses the contents if it has to grow.
  uint8_t* reserve(size_t size) {
    if (size > capacity_) {
      capacity_ = align_up(size);
      data_.reset(static_cast<uint8_t*>(std::aligned_alloc(kDirectAlignment, capacity_)));
      if (data_ == nullptr) throw std::bad_alloc();
    }
    return data_.get();
  }
  uint8_t* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(uint8_t* data) const { std::free(data); }
  };
  std::unique_ptr<uint8_t, Free> data_;
  size_t capacity_ = 0;
};

}  // namespace stampede
