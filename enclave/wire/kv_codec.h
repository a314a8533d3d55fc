// The encoding of the key-value store's messages, in which a field at its default costs nothing.
//
// A struct is a varint with one bit for each of its STAMPEDE_FIELDS that is not zero or empty,
// lowest first, and then those fields. So a field added at the end changes no existing message.
// A bool is its bit alone, a number is a varint, bytes and vectors start with a varint count, and
// a variant starts with its index.
#pragma once

#include <variant>

#include "enclave/wire/codec.h"

namespace stampede::kv {

// Bounds the memory and the stack that one message can claim. Each element of a vector weighs as
// much as the number of vectors around it.
constexpr size_t kMaxWeight = 1 << 15;

class SparseWriter {
 public:
  explicit SparseWriter(Bytes& out) : out_(out) {}

  template <class T>
  void put(const T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      out_.varint(static_cast<uint64_t>(value));
    } else {
      std::apply([this](const auto&... fields) { this->put_fields(fields...); }, value.fields());
    }
  }
  void put(bool /*value*/) {}
  void put(ByteView bytes) { out_(bytes); }
  template <class T>
  void put(const std::vector<T>& items) {
    out_.varint(items.size());
    for (const T& item : items) put(item);
  }
  template <class... T>
  void put(const std::variant<T...>& choice) {
    out_.varint(choice.index());
    std::visit([this](const auto& chosen) { this->put(chosen); }, choice);
  }

 private:
  template <class T>
  static bool is_set(const T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      return value != T{};
    } else {
      return !value.empty();
    }
  }
  template <class... T>
  void put_fields(const T&... fields) {
    uint64_t mask = 0;
    [[maybe_unused]] unsigned bit = 0;
    ((mask |= uint64_t{is_set(fields)} << bit++), ...);
    out_.varint(mask);
    ((is_set(fields) ? put(fields) : void()), ...);
  }

  Writer out_;
};

// Reads into values that are at their defaults.
class SparseReader {
 public:
  explicit SparseReader(ByteView in) : in_(in) {}

  template <class T>
  void get(T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      const uint64_t number = in_.varint();
      value = static_cast<T>(number);
      if (static_cast<uint64_t>(value) != number) in_.fail();
    } else {
      std::apply([this](auto&... fields) { this->get_fields(fields...); }, value.fields());
    }
  }
  static void get(bool& value) { value = true; }
  void get(ByteView& bytes) { in_(bytes); }
  template <class T>
  void get(std::vector<T>& items) {
    const uint64_t count = in_.varint();
    if (count > in_.remaining()) return in_.fail();
    weight_ += count * ++depth_;
    if (too_heavy()) return in_.fail();
    items.resize(count);
    for (T& item : items) get(item);
    --depth_;
  }
  template <class... T>
  void get(std::variant<T...>& choice) {
    uint64_t index = in_.varint();
    if (index >= sizeof...(T)) return in_.fail();
    ((index-- == 0 ? get(choice.template emplace<T>()) : void()), ...);
  }

  bool ok() const { return in_.ok(); }
  bool finished() const { return in_.finished(); }
  size_t remaining() const { return in_.remaining(); }
  bool too_heavy() const { return weight_ > kMaxWeight; }

 private:
  template <class... T>
  void get_fields(T&... fields) {
    const uint64_t mask = in_.varint();
    if (mask >> sizeof...(T) != 0) return in_.fail();
    [[maybe_unused]] unsigned bit = 0;
    (((mask >> bit++ & 1) != 0 ? get(fields) : void()), ...);
  }

  Reader in_;
  size_t depth_ = 0;
  size_t weight_ = 0;
};

}  // namespace stampede::kv
