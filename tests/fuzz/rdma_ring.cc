// A replica's RDMA ring, with whatever a peer's host has written into it and says about it.
// Links: stampede_transport
#include "host/transport/rdma/batches.h"

using namespace stampede;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Reader reader({data, size});
  uint8_t offset = 0;
  uint16_t length = 0;
  reader(offset, length);
  Bytes ring = reader.raw(reader.remaining()).copy();

  std::vector<ReceivedPacket> packets;
  rdma::split_batch(ring.data(), ring.size(), offset, length, packets);
  STAMPEDE_CHECK(packets.size() <= 1 + length / rdma::kShortestPacket);
  for (const ReceivedPacket& packet : packets) {
    STAMPEDE_CHECK(packet.data >= ring.data() &&
                   packet.data + packet.size <= ring.data() + ring.size());
  }
  return 0;
}
