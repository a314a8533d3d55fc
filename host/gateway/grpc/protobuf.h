// Reads and writes protocol buffers in place, by field number.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "enclave/wire/bytes.h"
#include "host/gateway/grpc/framing.h"

namespace stampede::grpc {

using Field = protozero::pbf_tag_type;

// Borrows an encoded message. Each question scans its fields, and throws a Status if they are
// malformed. A field that is missing, or of another type, is zero or empty. The last one counts.
class Message {
 public:
  Message() = default;
  explicit Message(std::string_view bytes) : bytes_(bytes) {}

  int64_t integer(Field field) const {
    int64_t value = 0;
    each(field, Type::varint, [&](Reader& reader) { value = reader.get_int64(); });
    return value;
  }
  bool flag(Field field) const { return integer(field) != 0; }
  ByteView bytes(Field field) const { return ByteView(child(field).bytes_); }
  Message child(Field field) const {
    Message last;
    children(field, [&](Message each) { last = each; });
    return last;
  }

  template <class Visit>
  void children(Field field, const Visit& visit) const {
    each(field, Type::length_delimited, [&](Reader& reader) {
      const protozero::data_view view = reader.get_view();
      visit(Message({view.data(), view.size()}));
    });
  }

  // Whether a repeated number, packed or not, has `value`.
  bool contains(Field field, int64_t value) const {
    bool found = false;
    each(field, Type::varint, [&](Reader& reader) { found |= reader.get_int64() == value; });
    each(field, Type::length_delimited, [&](Reader& reader) {
      for (const int64_t number : reader.get_packed_int64()) found |= number == value;
    });
    return found;
  }

  // Which of the alternatives from `first` to `last` is set, or 0.
  Field choice(Field first, Field last) const {
    Field chosen = 0;
    scan([&](Reader& reader) {
      if (reader.tag() >= first && reader.tag() <= last) chosen = reader.tag();
      reader.skip();
    });
    return chosen;
  }

 private:
  using Reader = protozero::pbf_reader;
  using Type = protozero::pbf_wire_type;

  template <class Take>
  void scan(const Take& take) const {
    try {
      for (Reader reader(bytes_.data(), bytes_.size()); reader.next();) take(reader);
    } catch (const protozero::exception&) {
      throw Status{Code::kInternal, "grpc: cannot parse invalid wire-format data"};
    }
  }
  template <class Take>
  void each(Field field, Type type, const Take& take) const {
    scan([&](Reader& reader) {
      reader.tag() == field&& reader.wire_type() == type ? take(reader) : reader.skip();
    });
  }

  std::string_view bytes_;
};

// Appends fields to a frame, leaving out those that are zero or empty.
class Writer {
 public:
  explicit Writer(std::string& frame) : out_(frame) {}
  // A nested message, which is left out if it stays empty. `parent` rests until it is destroyed.
  Writer(Writer& parent, Field field) : out_(parent.out_, field) {}

  void integer(Field field, int64_t value) {
    if (value != 0) out_.add_int64(field, value);
  }
  void flag(Field field, bool value) { integer(field, value ? 1 : 0); }
  void text(Field field, std::string_view value) {
    if (!value.empty()) out_.add_bytes(field, value.data(), value.size());
  }
  void empty_child(Field field) { out_.add_message(field, "", 0); }

 private:
  protozero::pbf_writer out_;
};

// A frame for Call::send() or Channel::call(), with the fields that write(Writer&) gives it.
template <class Write>
std::string frame_of(const Write& write, size_t expected_bytes = 0) {
  constexpr size_t kUsualBytes = 96;
  std::string frame = new_frame();
  frame.reserve(kUsualBytes + expected_bytes);
  Writer writer(frame);
  write(writer);
  return frame;
}

}  // namespace stampede::grpc
