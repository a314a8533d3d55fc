// Owned bytes, borrowed bytes, and bytes that the host can still change.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

// Guards an invariant of our own, in every build. Input from outside is refused, never checked so.
#define STAMPEDE_CHECK(condition) (__builtin_expect(!(condition), 0) ? __builtin_trap() : (void)0)

namespace stampede {

using Bytes = std::vector<uint8_t>;

// Bytes in the reader's own memory, which stay as they are while it looks.
class ByteView {
 public:
  constexpr ByteView() = default;
  constexpr ByteView(const uint8_t* data, size_t size) : data_(data), size_(size) {}
  ByteView(const Bytes& bytes) : data_(bytes.data()), size_(bytes.size()) {}
  template <size_t N>
  constexpr ByteView(const std::array<uint8_t, N>& bytes) : data_(bytes.data()), size_(N) {}
  explicit ByteView(std::string_view text)
      : data_(reinterpret_cast<const uint8_t*>(text.data())), size_(text.size()) {}

  const uint8_t* data() const { return data_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const uint8_t* begin() const { return data_; }
  const uint8_t* end() const { return data_ + size_; }
  uint8_t operator[](size_t index) const { return data_[index]; }

  // At most `size` bytes from `offset` on.
  ByteView sub(size_t offset, size_t size = SIZE_MAX) const {
    STAMPEDE_CHECK(offset <= size_);
    return {data_ + offset, size < size_ - offset ? size : size_ - offset};
  }
  Bytes copy() const { return {begin(), end()}; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data_), size_}; }

  friend bool operator==(ByteView a, ByteView b) { return a.text() == b.text(); }
  friend bool operator!=(ByteView a, ByteView b) { return !(a == b); }

 private:
  const uint8_t* data_ = nullptr;
  size_t size_ = 0;
};

inline void append(Bytes& to, ByteView bytes) { to.insert(to.end(), bytes.begin(), bytes.end()); }

// Bytes in host memory. They may change between two reads, so all one can do is copy them.
class Untrusted {
 public:
  Untrusted() = default;
  Untrusted(const uint8_t* data, size_t size) : data_(data), size_(size) {}
  explicit Untrusted(ByteView bytes) : data_(bytes.data()), size_(bytes.size()) {}

  size_t size() const { return size_; }
  void copy_to(uint8_t* inside) const {
    if (size_ != 0) std::memcpy(inside, data_, size_);
  }
  Bytes copy() const { return {data_, data_ + size_}; }

 private:
  const uint8_t* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace stampede
