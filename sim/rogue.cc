#include "sim/rogue.h"

namespace stampede::sim {
namespace {

// No honest client writes it, so a mangled write cannot pass for one of theirs.
constexpr unsigned kOwnKey = 1'000'000;

}  // namespace

Rogue::Rogue(World& world)
    : Node(world.scheduler, world.fabric, "rogue", world.fabric.new_place()),
      world_(world),
      rng_(world.scheduler.rng),
      config_(world.new_client_config()),
      link_{*this, config_.group, 2 * kMaxPacketBytes} {
  world.wiretap.know({{}, config_.client, config_.session});
}

Peer Rogue::any_address() {
  return rng_.one_in(2) ? group_peer() : replica_peer(rng_.any_of(config_.replicas));
}

Bytes Rogue::request(ClientMessage type, RequestNumber number, ByteView body) {
  // Its replies may go to another client's address.
  const uint64_t address = rng_.one_in(4) ? 1 : config_.reply_address;
  return encode(Request{type, 0, address, number, RequestNumber{}, world_.control_plane.witnessed(),
                        Rest{body}});
}

void Rogue::send_sealed(Peer to, ByteView plain) {
  const bool ordered = (to == group_peer()) != rng_.one_in(16);
  const TrafficKeys& keys = world_.control_plane.sending_keys();
  Outbox outbox(link_, keys.generation,
                request_key(client_key(keys, config_.client), config_.session),
                ordered ? PacketKind::kOrdered : PacketKind::kDirect, raw(config_.client),
                config_.session, to);
  outbox.add_fields(Rest{plain});
  outbox.flush();
}

void Rogue::send_request(ByteView plain) {
  const ReplicaProcess* leader = world_.leader();
  send_sealed(leader != nullptr && rng_.one_in(4) ? replica_peer(leader->id()) : any_address(),
              plain);
}

void Rogue::send_malformed() {
  scheduler_.tally.add(Event::malformed_requests);
  const auto type =
      rng_.pick({ClientMessage::kRead, ClientMessage::kWrite, ClientMessage::kProbe,
                 ClientMessage::kUploadPiece, ClientMessage::kUploadRun, ClientMessage::kTimeouts});
  const Bytes body = rng_.pick({encode(put(kOwnKey, 0).bytes), rng_.bytes(rng_.below(40)),
                                encode(UploadRun{RequestNumber{numbers_}, 1})});
  Bytes plain = request(type, next_number(), body);
  if (rng_.one_in(4)) {
    const ReplicaProcess* leader = world_.leader();
    const Range bytes{rng_.below(2) * rng_.next(), static_cast<uint32_t>(rng_.next())};
    plain = encode(Fetch::kType, Fetch{config_.reply_address,
                                       leader != nullptr ? leader->view() : ViewNumber{},
                                       RequestNumber{numbers_ - 1},
                                       Slot{rng_.spread(1, 256)},
                                       true,
                                       {bytes}});
  }
  if (rng_.one_in(8)) {
    plain = encode(AwaitWrite::kType,
                   AwaitWrite{config_.reply_address, world_.control_plane.witnessed()});
  }
  for (uint64_t changes = rng_.below(3); changes > 0; --changes) {
    rng_.any_of(plain) = rng_.pick<uint8_t>({0, 1, 0x7f, 0xff, rng_.draw<uint8_t>()});
  }
  if (rng_.one_in(4)) plain.resize(rng_.between(1, plain.size()));
  send_request(plain);
}

void Rogue::send_oversized() {
  scheduler_.tally.add(Event::oversized_requests);
  // Around both limits: the largest record, and the largest packet.
  const size_t size = max_body_bytes(config_.packet_bytes) - 8 + rng_.below(64);
  send_request(request(ClientMessage::kWrite, next_number(), rng_.bytes(size)));
}

Bytes Rogue::recorded_write(RequestNumber number) {
  const Operation write = put(0, world_.history.new_serial());
  world_.history.begin(name(), write);
  return request(ClientMessage::kWrite, number, encode(write.bytes));
}

void Rogue::reuse_number() {
  if (writes_.empty() || rng_.one_in(3)) {
    const RequestNumber number = next_number();
    send_request(writes_.emplace_back(number, recorded_write(number)).second);
  }
  scheduler_.tally.add(Event::reused_numbers);
  const auto& [number, earlier] = rng_.any_of(writes_);
  send_request(rng_.one_in(2) ? earlier : recorded_write(number));
}

void Rogue::claim_write_is_read() {
  scheduler_.tally.add(Event::false_read_claims);
  const Operation write = put(0, world_.history.new_serial());
  world_.history.forbid(write);
  send_request(request(ClientMessage::kRead, next_number(), encode(write.bytes)));
}

void Rogue::complain() {
  scheduler_.tally.add(Event::complaint_floods);
  for (const ReplicaId replica : config_.replicas) {
    send_sealed(replica_peer(replica), encode(Locate::kType, Locate{config_.reply_address, true}));
  }
}

void Rogue::send_junk(Peer to) {
  scheduler_.tally.add(Event::junk_packets);
  Header header;
  header.kind = static_cast<PacketKind>(rng_.below(7));
  header.group = rng_.one_in(8) ? GroupId{} : config_.group;
  header.tag = rng_.draw<decltype(header.tag)>();
  header.sender = static_cast<uint32_t>(rng_.below(8));
  header.context = rng_.draw<HeaderContext>();
  header.counter = rng_.next() >> rng_.pick({0, 7, 7, 8});
  if (to != group_peer() && rng_.one_in(2)) {
    header.stamp = {world_.sequencer.epoch(), static_cast<uint32_t>(world_.sequencer.next_number()),
                    rng_.draw<uint32_t>()};
  }
  Bytes packet = encode(header, Rest{rng_.bytes(rng_.below(100))});
  if (rng_.one_in(8)) packet = rng_.bytes(rng_.below(100));
  send(to, packet);
}

}  // namespace stampede::sim
