// Walks the messages of a packet.
#pragma once

#include "enclave/wire/codec.h"

namespace stampede {

template <class... Messages>
struct MessageSet {
  // Calls `handle` with each message in turn. False if it stopped at one that is malformed.
  template <class Handle>
  static bool dispatch(ByteView packet, Handle&& handle) {
    for (Reader reader(packet); reader.remaining() > 0;) {
      if (!dispatch_one(reader, handle)) return false;
    }
    return true;
  }

  // `reader` is not at its end.
  template <class Handle>
  static bool dispatch_one(Reader& reader, Handle&& handle) {
    const uint8_t type = reader.raw(1)[0];
    return (take<Messages>(type, reader, handle) || ...);
  }

  static bool has_next(Reader reader) {
    const uint8_t type = reader.raw(1)[0];
    return ((type == static_cast<uint8_t>(Messages::kType)) || ...);
  }

 private:
  template <class Message, class Handle>
  static bool take(uint8_t type, Reader& reader, Handle& handle) {
    if (type != static_cast<uint8_t>(Message::kType)) return false;
    Message message;
    if (!reader(message)) return false;
    handle(message);
    return true;
  }
};

}  // namespace stampede
