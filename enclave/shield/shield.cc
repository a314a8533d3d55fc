#include "enclave/shield/shield.h"

namespace stampede {
namespace {

Caller caller_of(const Header& header) { return {{}, ClientId{header.sender}, header.context}; }

}  // namespace

Shield::Shield(const ReplicaConfig& config, Member self, Incarnations& known, Network& network,
               Counters& counters, uint64_t random)
    : config_(config),
      self_(self),
      known_(known),
      counters_(counters),
      link_{network, config.cluster.group, config.cluster.packet_bytes, random >> 9},
      stamps_(config.directive, config.cluster.group),
      clients_(config, self, link_) {}

Shield::PeerChannels& Shield::channels(MemberIndex index) {
  std::optional<PeerChannels>& peer = peers_[index];
  if (!peer || peer->id != known_[index].id) peer.emplace(PeerChannels{known_[index].id});
  return *peer;
}

Outbox& Shield::to_peer(MemberIndex index) {
  std::optional<Outbox>& outbox = channels(index).outbox;
  const Member& peer = known_[index];
  const TrafficKeys& keys = keys_to_send(config_.directive);
  if (!outbox || outbox->generation() != keys.generation) {
    if (outbox) outbox->flush();
    outbox.emplace(link_, keys.generation, peer_key(keys, self_.id, self_.incarnation, peer.id),
                   PacketKind::kPeer, raw(self_.id), HeaderContext{}, replica_peer(peer.id));
  }
  outbox->set_context(ReplicaContext{self_.incarnation, peer.id, peer.incarnation}.pack());
  return *outbox;
}

// A protocol sends only one of the two kinds.
Outbox& Shield::to_group(PacketKind kind) {
  const TrafficKeys& keys = keys_to_send(config_.directive);
  if (!relay_ || relay_->generation() != keys.generation) {
    relay_.emplace(link_, keys.generation, relay_key(keys, self_.id, self_.incarnation), kind,
                   raw(self_.id), ReplicaContext{self_.incarnation}.pack(), group_peer());
  }
  return *relay_;
}

void Shield::relay(ByteView record) {
  Outbox& outbox = to_group(PacketKind::kRelayed);
  outbox.add_fields(Rest{record});
  outbox.flush();
}

void Shield::flush() {
  if (relay_) relay_->flush();
  clients_.flush();
  for (const MemberIndex index : Each{known_.present()}) {
    std::optional<PeerChannels>& peer = peers_[index];
    if (peer && peer->outbox) peer->outbox->flush();
  }
}

void Shield::receive(Untrusted packet, Micros now, ShieldSink& sink) {
  counters_.add(Counter::packets_in);
  if (packet.size() < kHeaderBytes) return counters_.add(Counter::rejected_truncated);
  if (packet.size() > link_.packet_bytes) return counters_.add(Counter::rejected_oversized);
  packet_.resize(packet.size());
  packet.copy_to(packet_.data());

  Header header;
  if (!header.parse(packet_, link_.group)) return counters_.add(Counter::rejected_foreign);
  if (header.kind == PacketKind::kBroadcast && !config_.cluster.is_ordered()) {
    return receive_broadcast(header, sink);
  }
  // The sequencer stamps whatever reaches it. Each stamp takes a slot, whatever the kind.
  if (header.stamp.epoch != Epoch{}) return receive_stamped(header, now, sink);
  switch (header.kind) {
    case PacketKind::kPeer:
      return receive_peer(header, now, sink);
    case PacketKind::kDirect:
      return receive_direct(header, now, sink);
    case PacketKind::kOrdered:
    case PacketKind::kRelayed:
      return counters_.add(Counter::rejected_unstamped);
    default:
      return counters_.add(Counter::rejected_foreign);
  }
}

void Shield::count(Verdict verdict) {
  if (verdict == Verdict::kForged) counters_.add(Counter::rejected_forged);
  if (verdict == Verdict::kReplayed) counters_.add(Counter::rejected_replayed);
  if (verdict == Verdict::kOldIncarnation) counters_.add(Counter::rejected_old_incarnation);
  if (verdict == Verdict::kUnknownKey) counters_.add(Counter::rejected_unknown_key);
  if (verdict == Verdict::kUnknownClient) counters_.add(Counter::rejected_unknown_client);
}

// Each new incarnation costs a view change, and outdates an election that is running. A host could
// save many up and show them one by one, so each must wait longer than the one before.
bool Shield::may_hear_of_restart(PeerChannels& peer, Micros now) const {
  const Micros shortest = 2 * config_.tuning.min_timeout_us;
  const Micros since = now - peer.restart_heard_at;
  if (since < peer.restart_pause_us) return false;
  const bool in_a_row = since < 2 * peer.restart_pause_us;
  peer.restart_pause_us = in_a_row ? std::min(2 * peer.restart_pause_us, 32 * shortest) : shortest;
  peer.restart_heard_at = now;
  return true;
}

void Shield::receive_peer(const Header& header, Micros now, ShieldSink& sink) {
  const ReplicaId sender{header.sender};
  const ReplicaContext context = header.replica_context();
  const auto from = known_.index_of(sender);
  if (!from || sender == self_.id || context.receiver != self_.id) {
    return counters_.add(Counter::rejected_foreign);
  }
  const TrafficKeys* keys = keys_tagged(config_.directive, header.key_tag());
  if (keys == nullptr) return count(Verdict::kUnknownKey);
  PeerChannels& peer = channels(*from);
  const Verdict verdict = peer.direct[keys->generation].open(
      header, packet_, [&](Incarnation start) { return peer_key(*keys, sender, start, self_.id); });
  if (verdict != Verdict::kFresh) return count(verdict);

  if (context.incarnation > known_[*from].incarnation && !may_hear_of_restart(peer, now)) {
    return counters_.add(Counter::rejected_overload);
  }
  known_.learn(Member{{}, sender, context.incarnation});
  known_.learn(Member{{}, self_.id, context.receiver_incarnation});
  // A packet for an earlier start of this replica may be a replay that the window cannot know.
  if (context.incarnation != known_[*from].incarnation ||
      context.receiver_incarnation != self_.incarnation) {
    return count(Verdict::kOldIncarnation);
  }
  sink.on_peer_messages(*from, body());
}

// A record is the caller and then the request, so the caller moves up against the body.
ByteView Shield::body_as_record() {
  uint8_t* start = packet_.data() + kHeaderBytes - kCallerBytes;
  std::memmove(start, packet_.data() + STAMPEDE_SENDER_OFFSET, kCallerBytes);
  return ByteView(packet_).sub(kHeaderBytes - kCallerBytes);
}

ByteView Shield::checked(ByteView record, bool from_client) {
  Record parsed;
  if (record.size() > max_record_bytes(link_.packet_bytes) || !decode(record, parsed) ||
      !parsed.request.valid() || (from_client && !parsed.request.has_client())) {
    counters_.add(Counter::rejected_malformed);
    return {};
  }
  if (parsed.request.has_client()) {
    clients_.set_address({parsed.caller, parsed.request.reply_address});
  }
  return record;
}

void Shield::receive_direct(const Header& header, Micros now, ShieldSink& sink) {
  const Caller caller = caller_of(header);
  if (header.key_tag() == kKnockTag) return count(clients_.answer_knock(caller, header, packet_));
  const Verdict verdict = clients_.open(caller, header, packet_, now);
  if (verdict != Verdict::kFresh) return count(verdict);
  if (!body().empty() && body()[0] >= raw(ClientMessage::kLocate)) {
    return sink.on_client_messages(caller, body());
  }
  const ByteView record = checked(body_as_record(), true);
  if (!record.empty()) sink.on_direct_request(record);
}

void Shield::receive_stamped(const Header& header, Micros now, ShieldSink& sink) {
  // Another epoch's key is derived only for a packet that opens, which outsiders cannot make.
  const bool expected = stamps_.expects(header.stamp.epoch);
  if (expected && !stamps_.verify(header, packet_)) {
    return counters_.add(Counter::rejected_bad_stamp);
  }
  Stamped stamped{header.stamp};
  if (header.kind == PacketKind::kOrdered) {
    open_ordered(header, now, stamped);
  } else if (header.kind == PacketKind::kRelayed) {
    open_relayed(header, stamped);
  } else {
    counters_.add(Counter::rejected_foreign);
  }
  if (!expected) {
    if (stamped.record.empty()) return;
    if (!stamps_.verify(header, packet_)) return counters_.add(Counter::rejected_bad_stamp);
  }
  sink.on_stamped(stamped);
}

void Shield::open_ordered(const Header& header, Micros now, Stamped& stamped) {
  const Verdict verdict = clients_.open(caller_of(header), header, packet_, now);
  count(verdict);
  if (verdict != Verdict::kFresh && verdict != Verdict::kReplayed) return;
  stamped.replayed = verdict == Verdict::kReplayed;
  stamped.record = checked(body_as_record(), true);
}

Verdict Shield::open_from_group(const Header& header, MemberIndex from) {
  const TrafficKeys* keys = keys_tagged(config_.directive, header.key_tag());
  if (keys == nullptr) return Verdict::kUnknownKey;
  return channels(from).relayed[keys->generation].open(header, packet_, [&](Incarnation start) {
    return relay_key(*keys, ReplicaId{header.sender}, start);
  });
}

// It names no receiver, so it may have been meant for an earlier start of this replica.
void Shield::receive_broadcast(const Header& header, ShieldSink& sink) {
  const auto from = known_.index_of(ReplicaId{header.sender});
  if (!from) return counters_.add(Counter::rejected_foreign);
  if (known_[*from].id == self_.id) return;
  if (header.stamp.epoch == Epoch{}) return counters_.add(Counter::rejected_unstamped);
  const Verdict verdict = open_from_group(header, *from);
  if (verdict != Verdict::kFresh) return count(verdict);
  if (!stamps_.verify(header, packet_)) return counters_.add(Counter::rejected_bad_stamp);
  if (header.replica_context().incarnation != known_[*from].incarnation) {
    return count(Verdict::kOldIncarnation);
  }
  sink.on_peer_messages(*from, body());
}

void Shield::open_relayed(const Header& header, Stamped& stamped) {
  const ReplicaId sender{header.sender};
  const auto from = known_.index_of(sender);
  if (!from) return counters_.add(Counter::rejected_foreign);
  const Verdict verdict = open_from_group(header, *from);
  count(verdict);
  if (verdict != Verdict::kFresh && verdict != Verdict::kReplayed) return;
  stamped.replayed = verdict == Verdict::kReplayed;
  stamped.own = Member{{}, sender, header.replica_context().incarnation} == self_;
  stamped.record = checked(body(), false);
}

}  // namespace stampede
