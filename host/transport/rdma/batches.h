// The bookkeeping of a ring that one replica writes into at another, apart from any device.
//
// A batch is packets, each after its length in two bytes, in one piece of the ring. The sender lays
// it out in a ring of its own, and writes it to the same place in the receiver's. The receiver
// gives back credit: how many batches it has finished with.
#pragma once

#include <deque>

#include "host/transport/transport.h"

namespace stampede::rdma {

using PacketLength = uint16_t;

// Nothing shorter is ours. It bounds the number of packets that a batch of garbage can make.
constexpr size_t kShortestPacket = 64;

class BatchWriter {
 public:
  struct Batch {
    uint64_t position = 0;  // Bytes since the ring was new.
    size_t size = 0;
  };

  // The receiver can take `max_in_flight` batches before it gives credit.
  BatchWriter(uint8_t* ring, size_t ring_bytes, size_t max_in_flight)
      : ring_(ring), ring_bytes_(ring_bytes), max_in_flight_(max_in_flight) {}

  // False if the ring is full, or the packet too short.
  bool add(ByteView packet) {
    if (packet.size() < kShortestPacket) return false;
    const size_t size = sizeof(PacketLength) + packet.size();
    const size_t to_end = ring_bytes_ - end_ % ring_bytes_;
    const uint64_t position = size <= to_end ? end_ : end_ + to_end;
    if (!batches_.empty() && position + size - batches_.front().position > ring_bytes_)
      return false;
    const size_t offset = position % ring_bytes_;
    store_be(ring_ + offset, static_cast<PacketLength>(packet.size()));
    std::memcpy(ring_ + offset + sizeof(PacketLength), packet.data(), packet.size());
    if (batches_.size() == in_flight_ || offset == 0) batches_.push_back({position, 0});
    batches_.back().size += size;
    end_ = position + size;
    return true;
  }

  bool can_send() const { return in_flight_ < std::min(batches_.size(), max_in_flight_); }
  Batch take_to_send() { return batches_[in_flight_++]; }

  // The count is the receiver's word. False if it cannot be true.
  bool credit(uint64_t finished) {
    if (finished - credited_ > in_flight_) return false;
    for (; credited_ < finished; ++credited_, --in_flight_) batches_.pop_front();
    return true;
  }

 private:
  uint8_t* const ring_;
  const size_t ring_bytes_;
  const size_t max_in_flight_;
  std::deque<Batch> batches_;  // Those in flight, and then those that wait.
  size_t in_flight_ = 0;
  uint64_t credited_ = 0;
  uint64_t end_ = 0;
};

// Cuts the batch at `offset` into packets, which all lie within the ring whatever the peer has
// written or goes on writing. What makes no sense is passed on too, for the enclave to refuse.
inline void split_batch(uint8_t* ring, size_t ring_bytes, size_t offset, size_t size,
                        std::vector<ReceivedPacket>& packets) {
  offset = std::min(offset, ring_bytes);
  for (const size_t end = offset + std::min(size, ring_bytes - offset); offset < end;) {
    size_t length = 0;
    if (end - offset >= sizeof(PacketLength)) {
      const volatile uint8_t* header = ring + offset;  // Read once.
      length = size_t{header[0]} << 8 | header[1];
      offset += sizeof(PacketLength);
    }
    if (length < kShortestPacket || length > end - offset) length = end - offset;
    packets.push_back({ring + offset, length});
    offset += length;
  }
}

}  // namespace stampede::rdma
