#include "host/client/core/cluster_link.h"

#include <utility>

#include "enclave/shield/keys.h"

namespace stampede {
namespace {

// A cluster that was rolled back has lower views, and must be reached to be found out.
constexpr Micros kForgetViewUs = 500'000;

}  // namespace

ClusterLink::ClusterLink(const ClientConfig& config, Network& network)
    : config_(config),
      link_{network, config.group, config.packet_bytes},
      outbox_(link_, request_key(config.key, config.session), PacketKind::kOrdered,
              raw(config.client), config.session, group_peer()),
      inboxes_(config.replicas.size()) {}

std::optional<ClusterLink::Opened> ClusterLink::open(ByteView packet) {
  Header header;
  if (packet.size() > config_.packet_bytes || !header.parse(packet, config_.group) ||
      header.kind != PacketKind::kReply) {
    return std::nullopt;
  }
  const ReplicaId sender{header.sender};
  const auto member = std::find(config_.replicas.begin(), config_.replicas.end(), sender);
  if (member == config_.replicas.end()) return std::nullopt;
  packet_.assign(packet.begin(), packet.end());
  IncarnationInbox& inbox = inboxes_[static_cast<size_t>(member - config_.replicas.begin())];
  const auto key_of = [&](Incarnation incarnation) {
    return reply_key(config_.key, config_.session, sender, incarnation);
  };
  auto verdict = inbox.open(header, packet_, key_of);
  // The view may still name an incarnation whose successor only this client has met. Going back
  // lets replays through, and the commit rule is safe against those.
  if (verdict == IncarnationInbox::Verdict::kOldIncarnation) {
    IncarnationInbox older;
    verdict = older.open(header, packet_, key_of);
    if (verdict == IncarnationInbox::Verdict::kFresh) inbox = std::move(older);
  }
  if (verdict != IncarnationInbox::Verdict::kFresh) return std::nullopt;
  return Opened{{{}, sender, header.replica_context().incarnation},
                ByteView(packet_).sub(kHeaderBytes)};
}

bool ClusterLink::hear_of(const ViewNumber& view, bool sequenced, Micros now) {
  if (view.round == 0 || (view < view_ && now < view_heard_at_ + kForgetViewUs)) return false;
  view_heard_at_ = now;
  sequenced_ = sequenced;
  return std::exchange(view_, view) != view;
}

template <class... Fields>
void ClusterLink::send_as(PacketKind kind, Peer to, const Fields&... fields) {
  outbox_.set_kind(kind);
  outbox_.set_destination(to);
  outbox_.add_fields(fields...);
  outbox_.flush();
}

void ClusterLink::send(const Request& request, bool insist) {
  if (sequenced_) send_as(PacketKind::kOrdered, group_peer(), request);
  if (!sequenced_ || insist) send_as(PacketKind::kDirect, replica_peer(view_.leader), request);
}

void ClusterLink::send(const Fetch& fetch) {
  send_as(PacketKind::kDirect, replica_peer(fetch.view.leader), Fetch::kType, fetch);
}

void ClusterLink::send_to_all(const Locate& locate) {
  for (const ReplicaId replica : config_.replicas) {
    send_as(PacketKind::kDirect, replica_peer(replica), Locate::kType, locate);
  }
}

void ClusterLink::send_to_all(const AwaitWrite& await) {
  for (const ReplicaId replica : config_.replicas) {
    send_as(PacketKind::kDirect, replica_peer(replica), AwaitWrite::kType, await);
  }
}

}  // namespace stampede
