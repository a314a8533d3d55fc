// Stands between a protocol and the network. What comes through it was sealed by the party that it
// names, and what goes out through it is sealed.
#pragma once

#include "enclave/counters.h"
#include "enclave/shield/client_channels.h"
#include "enclave/shield/incarnation_inbox.h"
#include "enclave/shield/incarnations.h"
#include "enclave/shield/stamp_verifier.h"
#include "enclave/wire/client_messages.h"

namespace stampede {

// A packet whose stamp is genuine.
struct Stamped {
  Stamp stamp;
  ByteView record;  // A valid Record; or empty if the packet is junk, or was damaged on the way.
  // A replay has a new stamp and so takes a slot, on every replica alike, but gets no answer.
  bool replayed = false;
  bool own = false;  // This incarnation relayed it.
};

// The views are valid only during the call.
class ShieldSink {
 public:
  virtual ~ShieldSink() = default;

  virtual void on_stamped(const Stamped& packet) = 0;
  virtual void on_direct_request(ByteView record) = 0;
  virtual void on_client_messages(const Caller& caller, ByteView messages) = 0;
  virtual void on_peer_messages(MemberIndex from, ByteView messages) = 0;
};

class Shield {
 public:
  // It follows changes to the directive in `config`, and to `known`. Its counters start where
  // `random` says, so that even an incarnation that was issued twice is unlikely to repeat a nonce.
  Shield(const ReplicaConfig& config, Member self, Incarnations& known, Network& network,
         Counters& counters, uint64_t random);

  void receive(Untrusted packet, Micros now, ShieldSink& sink);

  // Junk is reported only with a stamp of this epoch.
  void expect_epoch(Epoch epoch) { stamps_.expect(epoch); }

  // To the newest known incarnation of a replica.
  Outbox& to_peer(MemberIndex index);
  ClientChannels& clients() { return clients_; }
  // Sends a record through the sequencer, to all replicas.
  void relay(ByteView record);
  // Through the sequencer too, but to the others as messages from a peer.
  Outbox& to_all() { return to_group(PacketKind::kBroadcast); }

  // Sends the packets that are not full yet.
  void flush();

  uint64_t packets_sealed() const { return link_.packets_sealed; }

 private:
  struct PeerChannels {
    ReplicaId id{};
    std::optional<Outbox> outbox;
    PerGeneration<IncarnationInbox> direct;
    PerGeneration<IncarnationInbox> relayed;
    Micros restart_heard_at = 0;
    Micros restart_pause_us = 0;
  };

  PeerChannels& channels(MemberIndex index);
  Outbox& to_group(PacketKind kind);
  void receive_broadcast(const Header& header, ShieldSink& sink);
  Verdict open_from_group(const Header& header, MemberIndex from);
  void receive_peer(const Header& header, Micros now, ShieldSink& sink);
  bool may_hear_of_restart(PeerChannels& peer, Micros now) const;
  void receive_direct(const Header& header, Micros now, ShieldSink& sink);
  void receive_stamped(const Header& header, Micros now, ShieldSink& sink);
  void open_ordered(const Header& header, Micros now, Stamped& stamped);
  void open_relayed(const Header& header, Stamped& stamped);
  ByteView body() const { return ByteView(packet_).sub(kHeaderBytes); }
  ByteView body_as_record();
  ByteView checked(ByteView record, bool from_client);
  void count(Verdict verdict);

  const ReplicaConfig& config_;
  const Member self_;
  Incarnations& known_;
  Counters& counters_;
  Link link_;
  StampVerifier stamps_;
  ClientChannels clients_;
  std::array<std::optional<PeerChannels>, kMaxPlaces> peers_;
  std::optional<Outbox> relay_;
  Bytes packet_;  // The copy, inside the enclave, of the packet at hand.
};

}  // namespace stampede
