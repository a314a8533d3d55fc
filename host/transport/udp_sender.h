// Queues packets, and sends them as few runs in one system call.
#pragma once

#include <sys/socket.h>

#include "host/transport/transport.h"
#include "host/transport/udp_address.h"

namespace stampede {

class UdpSender {
 public:
  UdpSender(int socket, size_t packet_bytes, TransportCounters& counters);

  // The packet is of 1 to `packet_bytes` bytes.
  void queue(UdpAddress to, ByteView packet);
  void flush();

 private:
  struct Queued {
    uint64_t to;  // A packed UdpAddress.
    uint32_t offset;
    uint16_t size;
    bool can_pad;
  };
  // The packets queue_[first, first + count), all but the last grown to `segment_bytes`.
  struct Run {
    size_t first = 0;
    size_t count = 0;
    uint16_t segment_bytes = 0;
    sockaddr_in address{};
    alignas(cmsghdr) std::array<uint8_t, CMSG_SPACE(sizeof(uint16_t))> control{};
  };

  Run longest_run(size_t first) const;
  msghdr describe(Run& run);
  void transmit();
  void send_one_by_one(const Run& run, msghdr message);

  const int socket_;
  const size_t packet_bytes_;
  TransportCounters& counters_;
  size_t max_run_packets_;  // 1 where the kernel or the device cannot segment.

  Bytes buffer_;  // Each queued packet has `packet_bytes_` of it, which leaves room to pad.
  std::vector<Queued> queue_;
  std::vector<iovec> pieces_;  // One for each entry of `queue_`.
  std::vector<Run> runs_;
  std::vector<mmsghdr> messages_;  // One for each entry of `runs_`.
};

}  // namespace stampede
