// Sees every packet that is sent. It holds all keys, so it can also open them.
#pragma once

#include <unordered_map>

#include "enclave/wire/client_messages.h"
#include "enclave/wire/peer_messages.h"
#include "sim/key_vault.h"
#include "sim/node.h"

namespace stampede::sim {

struct Opened {
  Header header;
  Key key{};
  Bytes plain;
};

class Wiretap {
 public:
  Wiretap(Scheduler& scheduler, const KeyVault& vault, GroupId group)
      : scheduler_(scheduler), vault_(vault), group_(group) {}

  // A reply does not name its key, so it is tried with that of each known client process.
  void know(const Caller& caller) { callers_.push_back(caller); }

  // Fails the run if the packet repeats a (key, nonce) pair or shows plain text.
  void inspect(const Node& from, Peer to, const Packet& packet);
  void check_sealed(const Node& owner, const char* where, ByteView bytes);

  std::optional<Opened> open(ByteView packet) const;

  // Whether `packet` holds any of the given messages between replicas.
  template <class... Messages>
  bool carries(ByteView packet) const {
    const auto opened = open(packet);
    if (!opened || opened->header.kind != PacketKind::kPeer) return false;
    bool found = false;
    PeerMessages::dispatch(opened->plain, [&](const auto& message) {
      found = found || ((message.kType == Messages::kType) || ...);
    });
    return found;
  }

 private:
  std::vector<Key> possible_keys(const Header& header) const;

  Scheduler& scheduler_;
  const KeyVault& vault_;
  GroupId group_;
  std::vector<Caller> callers_;
  std::unordered_multimap<uint64_t, Packet> by_nonce_;
};

}  // namespace stampede::sim
