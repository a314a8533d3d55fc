// A frame that holds many UDP datagrams of one size behind one set of headers, as segmentation
// offload makes them. The wire passes it on whole, less the datagrams that it loses.
#pragma once

#include <cstring>
#include <optional>

#include "enclave/wire/codec.h"

namespace stampede {

class UdpBatch {
 public:
  // What a packet socket puts before a frame. <linux/virtio_net.h> is not valid C++.
  struct Offloads {
    uint8_t flags;
    uint8_t segmentation;
    uint16_t header_bytes;
    uint16_t segment_bytes;
    uint16_t checksum_start;
    uint16_t checksum_offset;
  };
  static constexpr uint8_t kUdpSegmentation = 5;
  static constexpr size_t kIp = sizeof(Offloads) + 14;
  static constexpr size_t kUdp = kIp + 20;
  static constexpr size_t kPayload = kUdp + 8;

  // Empty for any other frame.
  static std::optional<UdpBatch> in(uint8_t* frame, size_t size) {
    if (size <= kPayload) return std::nullopt;
    Offloads offloads{};
    std::memcpy(&offloads, frame, sizeof offloads);
    if (offloads.segmentation != kUdpSegmentation || offloads.segment_bytes == 0 ||
        frame[kIp] != kPlainIpv4) {
      return std::nullopt;
    }
    return UdpBatch(frame, size, offloads);
  }

  // Asks `lost` about each datagram. Returns the frame's new size, or 0 if nothing is left.
  template <class Lost>
  size_t thin(const Lost& lost) {
    size_t end = kPayload;
    for (size_t from = kPayload; from < size_; from += offloads_.segment_bytes) {
      if (lost()) continue;
      const size_t length = std::min<size_t>(offloads_.segment_bytes, size_ - from);
      if (end != from) std::memmove(frame_ + end, frame_ + from, length);
      end += length;
    }
    if (end == kPayload) return 0;
    shorten_to(end);
    return end;
  }

 private:
  static constexpr uint8_t kPlainIpv4 = 0x45;

  UdpBatch(uint8_t* frame, size_t size, Offloads offloads)
      : frame_(frame), size_(size), offloads_(offloads) {}

  void shorten_to(size_t size) {
    const auto cut = static_cast<uint16_t>(size_ - size);
    store_be(frame_ + kIp + 2, static_cast<uint16_t>(size - kIp));
    store_be(frame_ + kUdp + 4, static_cast<uint16_t>(size - kUdp));
    add_to_checksum(kIp + 10, cut);
    // Until the frame is split, this field holds the pseudo-header's sum, not yet inverted.
    add_to_checksum(kUdp + 6, ~cut);
    offloads_.header_bytes = kPayload - sizeof offloads_;
    if (size - kPayload <= offloads_.segment_bytes) offloads_.segmentation = 0;
    std::memcpy(frame_, &offloads_, sizeof offloads_);
    size_ = size;
  }

  void add_to_checksum(size_t offset, uint16_t amount) {
    const uint32_t sum = load_be<uint16_t>(frame_ + offset) + amount;
    store_be(frame_ + offset, static_cast<uint16_t>(sum + (sum >> 16)));
  }

  uint8_t* frame_;
  size_t size_;
  Offloads offloads_;
};

}  // namespace stampede
