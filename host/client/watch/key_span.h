// The keys that a watch covers.
#pragma once

#include "enclave/wire/ids.h"
#include "enclave/wire/kv.h"

namespace stampede {

struct KeySpan : Ordered<KeySpan> {
  std::string key;
  std::string end;  // As in kv::Range.
  STAMPEDE_FIELDS(key, end)

  bool single() const { return end.empty(); }
  bool open() const { return kv::is_open_end(ByteView(end)); }
  bool ends_after(std::string_view other) const {
    return single() ? other <= key : open() || other < end;
  }

  // Grows until it covers `other` too.
  void cover(const KeySpan& other) {
    if (other == *this) return;
    const std::string own_end = range_end();
    const std::string other_end = other.range_end();
    const bool own_is_open = kv::is_open_end(ByteView(own_end));
    const bool other_is_open = kv::is_open_end(ByteView(other_end));
    end = own_is_open || (!other_is_open && own_end > other_end) ? own_end : other_end;
    key = std::min(key, other.key);
  }

 private:
  std::string range_end() const {
    return single() ? std::string(ByteView(kv::prefix_end(ByteView(key))).text()) : end;
  }
};

}  // namespace stampede
