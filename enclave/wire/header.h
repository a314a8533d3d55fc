// The clear header of a packet. stamp.h has its layout.
#pragma once

#include "enclave/wire/ids.h"
#include "enclave/wire/stamp.h"

namespace stampede {

constexpr size_t kHeaderBytes = STAMPEDE_HEADER_BYTES;

enum class PacketKind : uint8_t {
  kOrdered = 1,  // Client to group, through the sequencer.
  kRelayed,      // Replica to group, through the sequencer.
  kDirect,       // Client to replica.
  kReply,        // Replica to client.
  kPeer,         // Replica to replica.
  kBroadcast,    // Replica to all others, through the sequencer. Not in the ordered protocol.
};

using HeaderContext = std::array<uint8_t, 12>;

// A client's context is its session id. This is a replica's; only kPeer packets name a receiver.
struct ReplicaContext {
  Incarnation incarnation{};
  ReplicaId receiver{};
  Incarnation receiver_incarnation{};
  STAMPEDE_FIELDS(incarnation, receiver, receiver_incarnation)

  HeaderContext pack() const {
    HeaderContext context;
    store_be(context.data(), raw(incarnation));
    store_be(context.data() + 4, raw(receiver));
    store_be(context.data() + 8, raw(receiver_incarnation));
    return context;
  }
};

struct Stamp {
  Epoch epoch{};
  uint32_t sequence = 0;
  uint32_t mac = 0;
  uint32_t balance = 0;
  STAMPEDE_FIELDS(epoch, sequence, mac, balance)
};

struct Header {
  uint16_t magic = STAMPEDE_MAGIC;
  uint8_t version = STAMPEDE_VERSION;
  PacketKind kind{};
  GroupId group{};
  Stamp stamp;
  std::array<uint8_t, 16> tag{};
  uint32_t sender = 0;  // A ClientId or a ReplicaId.
  HeaderContext context{};
  uint64_t counter = 0;  // Its top byte names the generation of the key.
  STAMPEDE_FIELDS(magic, version, kind, group, stamp, tag, sender, context, counter)

  // False unless `packet` starts with a header of this version, for `expected`.
  bool parse(ByteView packet, GroupId expected) {
    return Reader(packet)(*this) && magic == STAMPEDE_MAGIC && version == STAMPEDE_VERSION &&
           group == expected;
  }

  uint8_t key_tag() const { return static_cast<uint8_t>(counter >> 56); }

  ReplicaContext replica_context() const {
    ReplicaContext parsed;
    decode(context, parsed);
    return parsed;
  }
};

}  // namespace stampede
