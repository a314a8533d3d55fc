// Turns structs into bytes and back. A struct lists its fields once, with STAMPEDE_FIELDS.
//
// Integers and enums are big-endian at their own width. A bool is one byte, 0 or 1. An array is
// its elements. A vector, a map, a string or a ByteView is a varint count and then its elements. An
// optional is a bool and then its value. `Rest` is all the bytes that remain.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>

#include "enclave/wire/bytes.h"

#define STAMPEDE_FIELDS(...)                      \
  auto fields() { return std::tie(__VA_ARGS__); } \
  auto fields() const { return std::tie(__VA_ARGS__); }

namespace stampede {

struct Rest {
  ByteView bytes;
};

template <class T>
void store_be(uint8_t* to, T value) {
  for (size_t i = 0; i < sizeof(T); ++i) {
    to[i] = static_cast<uint8_t>(value >> (8 * (sizeof(T) - 1 - i)));
  }
}

template <class T>
T load_be(const uint8_t* from) {
  std::make_unsigned_t<T> value = 0;
  for (size_t i = 0; i < sizeof(T); ++i) value = static_cast<decltype(value)>(value << 8 | from[i]);
  return static_cast<T>(value);
}

// Appends to a buffer.
class Writer {
 public:
  explicit Writer(Bytes& out) : out_(out) {}

  template <class... T>
  void operator()(const T&... values) {
    (put(values), ...);
  }

  void raw(ByteView bytes) { append(out_, bytes); }

  // Seven bits a byte, lowest first.
  void varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) out_.push_back(static_cast<uint8_t>(value | 0x80));
    out_.push_back(static_cast<uint8_t>(value));
  }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      put(static_cast<std::underlying_type_t<T>>(value));
    } else if constexpr (std::is_integral_v<T> && sizeof(T) == 1) {
      out_.push_back(static_cast<uint8_t>(value));
    } else if constexpr (std::is_integral_v<T>) {
      std::array<uint8_t, sizeof(T)> bytes;
      store_be(bytes.data(), value);
      raw(bytes);
    } else {
      std::apply(*this, value.fields());
    }
  }
  template <size_t N>
  void put(const std::array<uint8_t, N>& bytes) {
    raw(bytes);
  }
  void put(ByteView bytes) {
    varint(bytes.size());
    raw(bytes);
  }
  void put(const Bytes& bytes) { put(ByteView(bytes)); }
  void put(const std::string& text) { put(ByteView(text)); }
  void put(const Rest& rest) { raw(rest.bytes); }
  template <class T>
  void put(const std::vector<T>& items) {
    varint(items.size());
    for (const T& item : items) put(item);
  }
  template <class K, class V>
  void put(const std::map<K, V>& items) {
    varint(items.size());
    for (const auto& [key, value] : items) (*this)(key, value);
  }
  template <class T>
  void put(const std::optional<T>& item) {
    put(item.has_value());
    if (item) put(*item);
  }

  Bytes& out_;
};

// Reads from a buffer. After the first failure every read gives zeros and ok() stays false.
class Reader {
 public:
  explicit Reader(ByteView in) : in_(in) {}

  template <class... T>
  bool operator()(T&... values) {
    (get(values), ...);
    return ok_;
  }

  ByteView raw(size_t size) {
    if (size > in_.size()) {
      fail();
      return {};
    }
    const ByteView taken(in_.data(), size);
    in_ = in_.sub(size);
    return taken;
  }

  uint64_t varint() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !in_.empty(); shift += 7) {
      const uint8_t byte = raw(1)[0];
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    fail();
    return 0;
  }

  void fail() {
    ok_ = false;
    in_ = {};
  }
  bool ok() const { return ok_; }
  size_t remaining() const { return in_.size(); }
  bool finished() const { return ok_ && in_.empty(); }

 private:
  template <class T>
  void get(T& value) {
    if constexpr (std::is_enum_v<T>) {
      std::underlying_type_t<T> number;
      get(number);
      value = static_cast<T>(number);
    } else if constexpr (std::is_integral_v<T>) {
      const ByteView bytes = raw(sizeof(T));
      value = bytes.empty() ? 0 : load_be<T>(bytes.data());
    } else {
      std::apply([this](auto&... fields) { (this->get(fields), ...); }, value.fields());
    }
  }
  void get(bool& value) {
    uint8_t byte = 0;
    get(byte);
    if (byte > 1) fail();
    value = byte == 1;
  }
  template <size_t N>
  void get(std::array<uint8_t, N>& out) {
    const ByteView bytes = raw(N);
    if (bytes.empty()) return out.fill(0);
    std::memcpy(out.data(), bytes.data(), N);
  }
  void get(ByteView& bytes) { bytes = raw(varint()); }
  void get(Bytes& bytes) { bytes = raw(varint()).copy(); }
  void get(std::string& text) { text = raw(varint()).text(); }
  void get(Rest& rest) { rest.bytes = raw(in_.size()); }
  template <class T>
  void get(std::vector<T>& items) {
    items.clear();
    const uint64_t count = varint();
    if (count > in_.size()) fail();
    for (uint64_t i = 0; i < count && ok_; ++i) get(items.emplace_back());
  }
  template <class K, class V>
  void get(std::map<K, V>& items) {
    items.clear();
    const uint64_t count = varint();
    if (count > in_.size()) fail();
    for (uint64_t i = 0; i < count && ok_; ++i) {
      K key{};
      get(key);
      get(items[std::move(key)]);
    }
  }
  template <class T>
  void get(std::optional<T>& item) {
    bool present = false;
    get(present);
    item.reset();
    if (present) get(item.emplace());
  }

  ByteView in_;
  bool ok_ = true;
};

template <class... T>
Bytes encode(const T&... values) {
  Bytes out;
  Writer{out}(values...);
  return out;
}

// True if `in` is exactly one T. Views in `value` point into `in`.
template <class T>
bool decode(ByteView in, T& value) {
  Reader reader(in);
  return reader(value) && reader.finished();
}

}  // namespace stampede
