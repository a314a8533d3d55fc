#include "sim/wiretap.h"

#include "enclave/shield/channel.h"
#include "enclave/shield/generations.h"
#include "sim/operations.h"

namespace stampede::sim {
namespace {

// Equal for packets that have one key and nonce. Only opening them shows whether they do.
uint64_t nonce_hash(const Header& header, Peer to) {
  const bool from_client =
      header.kind == PacketKind::kOrdered || header.kind == PacketKind::kDirect;
  const auto incarnation_or_session = load_be<uint32_t>(header.context.data());
  const uint64_t channel = scramble(uint64_t{header.sender} << 32 | incarnation_or_session);
  return scramble(channel + (from_client ? 0 : scramble(raw(to) + 1)) + header.counter);
}

}  // namespace

void Wiretap::inspect(const Node& from, Peer to, const Packet& packet) {
  Header header;
  // A stamped packet was inspected on its way to the sequencer.
  if (!header.parse(*packet, group_) || header.stamp.epoch != Epoch{}) return;
  scheduler_.mix(load_be<uint64_t>(header.tag.data()));
  check_sealed(from, "the wire", *packet);

  const uint64_t hash = nonce_hash(header, to);
  for (auto [earlier, end] = by_nonce_.equal_range(hash); earlier != end; ++earlier) {
    if (*earlier->second == *packet) return;
    const auto first = open(*earlier->second);
    const auto second = open(*packet);
    if (first && second && first->key == second->key && first->header.counter == header.counter) {
      scheduler_.unsafe(from.name() + " repeats nonce " + std::to_string(header.counter));
    }
  }
  by_nonce_.emplace(hash, packet);
}

void Wiretap::check_sealed(const Node& owner, const char* where, ByteView bytes) {
  if (bytes.text().find(kPlaintextMark) != std::string_view::npos) {
    scheduler_.unsafe(owner.name() + " puts plain text on " + where);
  }
}

std::vector<Key> Wiretap::possible_keys(const Header& header) const {
  const ReplicaId replica{header.sender};
  const ReplicaContext context = header.replica_context();
  const auto& all = vault_.generations();
  const auto tagged = std::find_if(all.begin(), all.end(), [&](const TrafficKeys& each) {
    return tag_of(each.generation) == header.key_tag();
  });
  const TrafficKeys& traffic = tagged != all.end() ? *tagged : all.front();
  const auto key_of = [&](ClientId client) {
    return tagged != all.end() ? client_key(traffic, client) : knock_key(vault_.identity(client));
  };
  std::vector<Key> keys;
  if (header.kind == PacketKind::kPeer) {
    keys.push_back(peer_key(traffic, replica, context.incarnation, context.receiver));
  } else if (header.kind == PacketKind::kRelayed || header.kind == PacketKind::kBroadcast) {
    keys.push_back(relay_key(traffic, replica, context.incarnation));
  } else if (header.kind == PacketKind::kReply) {
    for (const Caller& caller : callers_) {
      keys.push_back(
          reply_key(key_of(caller.client), caller.session, replica, context.incarnation));
    }
  } else {
    keys.push_back(request_key(key_of(ClientId{header.sender}), header.context));
  }
  return keys;
}

std::optional<Opened> Wiretap::open(ByteView packet) const {
  Header header;
  if (!header.parse(packet, group_)) return std::nullopt;
  for (const Key& key : possible_keys(header)) {
    Bytes copy = packet.copy();
    if (Inbox(key).open(header, copy)) {
      return Opened{header, key, ByteView(copy).sub(kHeaderBytes).copy()};
    }
  }
  return std::nullopt;
}

}  // namespace stampede::sim
