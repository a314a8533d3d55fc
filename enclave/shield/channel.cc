#include "enclave/shield/channel.h"

namespace stampede {
namespace {

// The whole header but the stamp, which is written after sealing, and the tag itself.
std::array<uint8_t, 32> associated_data(const uint8_t* header) {
  std::array<uint8_t, 32> data;
  std::memcpy(data.data(), header, STAMPEDE_STAMP_OFFSET);
  std::memcpy(data.data() + STAMPEDE_STAMP_OFFSET, header + STAMPEDE_SENDER_OFFSET,
              kHeaderBytes - STAMPEDE_SENDER_OFFSET);
  return data;
}

}  // namespace

Outbox::Outbox(Link& link, KeyGeneration generation, const Key& key, PacketKind kind,
               uint32_t sender, const HeaderContext& context, Peer to)
    : link_(link), generation_(generation), aead_(key), to_(to), packet_(kHeaderBytes) {
  header_.kind = kind;
  header_.group = link.group;
  header_.sender = sender;
  header_.context = context;
  header_.counter = uint64_t{raw(generation)} << 56 | (link.first_counter + link.packets_sealed);
}

void Outbox::send_first(size_t size) {
  STAMPEDE_CHECK(size > kHeaderBytes && size <= link_.packet_bytes);
  ++link_.packets_sealed;
  ++header_.counter;
  header_bytes_.clear();
  Writer{header_bytes_}(header_);
  uint8_t* packet = packet_.data();
  std::memcpy(packet, header_bytes_.data(), kHeaderBytes);
  uint8_t* body = packet + kHeaderBytes;
  aead_.seal(header_.counter, associated_data(packet), {body, size - kHeaderBytes}, body,
             packet + STAMPEDE_TAG_OFFSET);
  link_.network.send(to_, {packet, size});
  packet_.erase(packet_.begin() + kHeaderBytes, packet_.begin() + static_cast<ptrdiff_t>(size));
  STAMPEDE_CHECK(packet_.size() <= link_.packet_bytes);
}

bool Inbox::open(const Header& header, Bytes& packet) {
  uint8_t* body = packet.data() + kHeaderBytes;
  return aead_.open(header.counter, associated_data(packet.data()),
                    {body, packet.size() - kHeaderBytes}, header.tag.data(), body);
}

}  // namespace stampede
