// Walks the messages of a packet.
#pragma once

#include "enclave/wire/codec.h"

namespace stampede {

template <class... Messages>
struct MessageSet {
  // Calls `handle` with each message in turn. False if it stopped at one that is malformed.
  template <class Handle>
  static bool dispatch(ByteView packet, Handle&& handle) {
    Reader reader(packet);
    while (reader.remaining() > 0) {
      const uint8_t type = reader.raw(1)[0];
      if (!(take<Messages>(type, reader, handle) || ...)) return false;
    }
    return true;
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
