// The two ends of a one-way channel: AES-GCM under a key of its own, with a counter as the nonce.
#pragma once

#include "enclave/crypto/aead.h"
#include "enclave/platform/network.h"
#include "enclave/shield/replay_window.h"
#include "enclave/wire/header.h"

namespace stampede {

// What all outgoing channels of one incarnation, or one client process, share.
struct Link {
  Network& network;
  GroupId group;
  size_t packet_bytes;
  uint64_t first_counter = 0;  // Below 2^55.
  uint64_t packets_sealed = 0;
};

// Gathers messages into packets and seals them.
class Outbox {
 public:
  // The counter starts above all that `link` has ever sealed, so an outbox that is dropped and made
  // again under the same key repeats no nonce.
  Outbox(Link& link, KeyGeneration generation, const Key& key, PacketKind kind, uint32_t sender,
         const HeaderContext& context, Peer to);

  KeyGeneration generation() const { return generation_; }
  void set_context(const HeaderContext& context) { header_.context = context; }
  void set_destination(Peer to) { to_ = to; }
  void set_kind(PacketKind kind) { header_.kind = kind; }

  bool empty() const { return packet_.size() == kHeaderBytes; }
  size_t room() const { return link_.packet_bytes - packet_.size(); }

  // Adds a message, first sending the packet so far if both do not fit.
  template <class Message>
  void add(const Message& message) {
    add_fields(Message::kType, message);
  }
  template <class... Fields>
  void add_fields(const Fields&... fields) {
    const size_t before = packet_.size();
    Writer{packet_}(fields...);
    if (packet_.size() > link_.packet_bytes) send_first(before);
  }

  void flush() {
    if (!empty()) send_first(packet_.size());
  }

 private:
  void send_first(size_t size);

  Link& link_;
  KeyGeneration generation_;
  Aead aead_;
  Header header_;
  Peer to_;
  Bytes packet_;  // Room for the header, then plain text.
  Bytes header_bytes_;
};

enum class Verdict : uint8_t {
  kFresh,
  kReplayed,
  kForged,
  kOldIncarnation,
  kUnknownKey,     // Of a generation that is retired, or not given yet.
  kUnknownClient,  // Revoked, or never issued.
};

class Inbox {
 public:
  explicit Inbox(const Key& key) : aead_(key) {}

  // Decrypts in place what follows `header` in `packet`. After a failure those bytes are garbage.
  [[nodiscard]] bool open(const Header& header, Bytes& packet);

  // False for a replay. Call it once for each packet that opened.
  bool fresh(const Header& header) { return window_.accept(header.counter); }

 private:
  Aead aead_;
  ReplayWindow window_;
};

}  // namespace stampede
