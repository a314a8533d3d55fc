// Reads a batch of runs in one system call, and cuts them into packets.
#pragma once

#include <sys/socket.h>

#include <memory>

#include "host/transport/transport.h"

namespace stampede {

class UdpReceiver {
 public:
  UdpReceiver(int socket, TransportCounters& counters);
  UdpReceiver(const UdpReceiver&) = delete;

  const std::vector<ReceivedPacket>& receive();
  // The last receive() left the socket empty.
  bool drained() const { return drained_; }

 private:
  static constexpr size_t kBatchRuns = 64;

  struct Slot {
    iovec piece;
    alignas(cmsghdr) std::array<uint8_t, CMSG_SPACE(sizeof(int))> control;
    // Holds the largest run. The odd size keeps the slots' first lines in different cache sets.
    alignas(64) std::array<uint8_t, (64 << 10) + 1536> bytes;
  };

  void split(mmsghdr& message, Slot& slot);

  const int socket_;
  TransportCounters& counters_;
  std::unique_ptr<std::array<Slot, kBatchRuns>> slots_;
  std::array<mmsghdr, kBatchRuns> messages_{};
  std::vector<ReceivedPacket> packets_;
  bool drained_ = true;
};

}  // namespace stampede
