// Carries sealed packets between opaque peers, in batches. One thread uses it, and no call blocks.
//
// A turn of the caller's loop is: receive(), any number of send(), flush(), and then, if
// may_sleep(), a wait for fd() to become readable.
#pragma once

#include "enclave/platform/network.h"

namespace stampede {

// One packet in the transport's own buffer, which the receiver may change in place.
struct ReceivedPacket {
  uint8_t* data = nullptr;
  size_t size = 0;

  ByteView view() const { return {data, size}; }
};

struct TransportCounters {
  uint64_t packets_received = 0;
  uint64_t packets_sent = 0;
  uint64_t packets_dropped = 0;  // Not sent: too large, to an unknown peer, or the system said no.
  uint64_t runs_received = 0;    // A run is several packets that crossed the system as one.
  uint64_t runs_sent = 0;
  uint64_t receive_calls = 0;
  uint64_t send_calls = 0;
  // RDMA alone. Posts to both the send and the receive queues count.
  uint64_t work_requests = 0;
  uint64_t doorbells = 0;
  uint64_t inline_sends = 0;
  uint64_t send_completions = 0;
  uint64_t ring_writes = 0;
  uint64_t connections_made = 0;
  uint64_t connections_lost = 0;
  uint64_t datagram_resets = 0;
};

class Transport : public Network {
 public:
  // Network::send() queues a packet, and flushes by itself only when the queue is full. Packets
  // to one peer leave in order.
  virtual void flush() = 0;

  // A bounded batch of the packets that have arrived, valid until the next call. They may be any
  // bytes, of any size.
  virtual const std::vector<ReceivedPacket>& receive() = 0;

  // True if fd() will become readable for the next packet, and none is known to be waiting.
  virtual bool may_sleep() = 0;
  virtual int fd() const = 0;

  // The 56 bits with which others reach this end, as client_peer(address()).
  virtual uint64_t address() const = 0;

  virtual const TransportCounters& counters() const = 0;
};

}  // namespace stampede
