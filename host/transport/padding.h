// Pads a packet to the size of the others in its run, and takes the padding off again.
//
// The top bit of a packet's kind byte, which sequencers ignore, says that the datagram is padded.
// The padding is zeros and then its own length: one byte if that is below 128, or else the low
// byte followed by 0x80 plus the high byte. None of it is authenticated: a packet that is cut in
// the wrong place fails its tag like any other forgery.
#pragma once

#include "enclave/wire/codec.h"

namespace stampede::padding {

constexpr uint16_t kPacketMagic = 0x5354;
constexpr size_t kKindOffset = 3;
constexpr uint8_t kPadded = 0x80;
constexpr uint8_t kLongLength = 0x80;

inline bool is_ours(ByteView packet) {
  return packet.size() > kKindOffset && load_be<uint16_t>(packet.data()) == kPacketMagic;
}

inline bool can_pad(ByteView packet) {
  return is_ours(packet) && (packet[kKindOffset] & kPadded) == 0;
}

// Grows a packet for which can_pad() holds. Its buffer has room for `padded_size` bytes.
inline void add(uint8_t* packet, size_t size, size_t padded_size) {
  const size_t length = padded_size - size;
  if (length == 0) return;
  packet[kKindOffset] |= kPadded;
  std::memset(packet + size, 0, length);
  uint8_t* last = packet + padded_size - 1;
  if (length < kLongLength) {
    *last = static_cast<uint8_t>(length);
  } else {
    last[-1] = static_cast<uint8_t>(length);
    *last = static_cast<uint8_t>(kLongLength | length >> 8);
  }
}

// The size of the packet in a datagram. One whose padding makes no sense is left as it is.
inline size_t remove(uint8_t* datagram, size_t size) {
  if (!is_ours({datagram, size}) || (datagram[kKindOffset] & kPadded) == 0) return size;
  size_t length = datagram[size - 1];
  if (length >= kLongLength) length = (length - kLongLength) << 8 | datagram[size - 2];
  if (length == 0 || length >= size - kKindOffset) return size;
  datagram[kKindOffset] ^= kPadded;
  return size - length;
}

}  // namespace stampede::padding
