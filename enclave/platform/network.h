// The transport seam: packets go to opaque handles.
#pragma once

#include "enclave/wire/roster.h"

namespace stampede {

// The top byte says what the handle names. A client's handle holds 56 bits that only the
// transport understands.
enum class Peer : uint64_t {};
enum class PeerKind : uint8_t { kClient, kReplica, kGroup };

constexpr uint64_t kPeerAddressMask = (uint64_t{1} << 56) - 1;

constexpr Peer make_peer(PeerKind kind, uint64_t address) {
  return Peer{uint64_t{raw(kind)} << 56 | (address & kPeerAddressMask)};
}
constexpr Peer client_peer(uint64_t address) { return make_peer(PeerKind::kClient, address); }
constexpr Peer replica_peer(ReplicaId id) { return make_peer(PeerKind::kReplica, raw(id)); }
// The group's address, where the sequencer listens.
constexpr Peer group_peer() { return make_peer(PeerKind::kGroup, 0); }
constexpr PeerKind peer_kind(Peer peer) { return static_cast<PeerKind>(raw(peer) >> 56); }
constexpr uint64_t peer_address(Peer peer) { return raw(peer) & kPeerAddressMask; }

class Network {
 public:
  virtual ~Network() = default;

  // Copies one sealed packet out. It may be lost, and the call never calls back.
  virtual void send(Peer to, ByteView packet) = 0;

  // Where the replicas are from now on. A network with no addresses of its own ignores it.
  virtual void set_replicas(const std::vector<ReplicaAddress>& /*replicas*/) {}
};

}  // namespace stampede
