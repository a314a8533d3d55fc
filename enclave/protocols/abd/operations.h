// The key-value store's operations, as far as registers can serve them.
#pragma once

#include "enclave/protocols/abd/registers.h"
#include "enclave/wire/kv.h"

namespace stampede::abd {

// One operation of a request, on its way.
struct Item {
  enum class Kind : uint8_t { kRefused, kStatus, kGet, kPut, kDelete };

  Kind kind = Kind::kRefused;
  kv::Error error = kv::Error::kNone;
  bool keys_only = false;
  bool count_only = false;
  ByteView key;

  // What it writes, or the newest that it has found.
  Tag tag;
  bool exists = false;
  size_t value_at = 0;  // In its round's values.
  size_t value_bytes = 0;
  bool stable = true;
  MemberSet holders = 0;  // Others that have it on disk.

  bool writes() const { return kind >= Kind::kPut; }
};

// Its key, and the `value` of a put, are part of `operation`. `grant` is null for full access.
Item parse(ByteView operation, bool may_write, const Grant* grant, ByteView& value);

// Appends a 32-bit length and a kv::Result. Its revisions are the tag's time, and its `hash` is the
// start of the tag's digest.
void append_result(const Item& item, ByteView value, const Registers& registers, Bytes& scratch,
                   Bytes& results);

}  // namespace stampede::abd
