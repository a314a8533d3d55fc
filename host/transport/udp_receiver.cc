#include "host/transport/udp_receiver.h"

#include <netinet/udp.h>

#include <algorithm>

#include "host/transport/padding.h"

namespace stampede {

// The slots are left uninitialised, so that only the pages in use become resident.
UdpReceiver::UdpReceiver(int socket, TransportCounters& counters)
    : socket_(socket), counters_(counters), slots_(new std::array<Slot, kBatchRuns>) {
  const int on = 1;
  setsockopt(socket, SOL_UDP, UDP_GRO, &on, sizeof on);  // Without it, each run is one packet.
  for (size_t i = 0; i < kBatchRuns; ++i) {
    Slot& slot = (*slots_)[i];
    slot.piece = {slot.bytes.data(), slot.bytes.size()};
    messages_[i].msg_hdr = {nullptr, 0, &slot.piece, 1, slot.control.data(), slot.control.size()};
  }
}

const std::vector<ReceivedPacket>& UdpReceiver::receive() {
  packets_.clear();
  ++counters_.receive_calls;
  const size_t count = std::max(0, recvmmsg(socket_, messages_.data(), kBatchRuns, 0, nullptr));
  for (size_t i = 0; i < count; ++i) split(messages_[i], (*slots_)[i]);
  drained_ = count < kBatchRuns;
  counters_.runs_received += count;
  counters_.packets_received += packets_.size();
  return packets_;
}

void UdpReceiver::split(mmsghdr& message, Slot& slot) {
  const size_t run_bytes = message.msg_len;
  int segment_bytes = 0;
  const cmsghdr* header = CMSG_FIRSTHDR(&message.msg_hdr);
  if (header != nullptr && header->cmsg_level == SOL_UDP && header->cmsg_type == UDP_GRO) {
    std::memcpy(&segment_bytes, CMSG_DATA(header), sizeof segment_bytes);
  }
  message.msg_hdr.msg_controllen = slot.control.size();

  const size_t step = segment_bytes > 0 ? segment_bytes : run_bytes;
  size_t offset = 0;
  do {  // An empty datagram is a packet too, for the receiver to count and refuse.
    uint8_t* datagram = &slot.bytes[offset];
    packets_.push_back({datagram, padding::remove(datagram, std::min(step, run_bytes - offset))});
    offset += step;
  } while (offset < run_bytes);
}

}  // namespace stampede
