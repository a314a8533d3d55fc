// The transport's padding, on any datagram.
// Links: stampede_transport
#include "host/transport/padding.h"

#include "enclave/wire/limits.h"

using namespace stampede;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const ByteView input(data, size);
  Bytes datagram = input.copy();
  STAMPEDE_CHECK(padding::remove(datagram.data(), size) <= size);

  if (padding::can_pad(input) && size <= kMaxPacketBytes) {
    datagram = input.copy();
    datagram.resize(size + load_be<uint16_t>(input.end() - 2) % (kMaxPacketBytes - size + 1));
    padding::add(datagram.data(), size, datagram.size());
    datagram.resize(padding::remove(datagram.data(), datagram.size()));
    STAMPEDE_CHECK(datagram == input);
  }
  return 0;
}
