#include "host/client/core/cluster_link.h"

#include <utility>

#include "enclave/wire/governance.h"

namespace stampede {
namespace {

// A cluster that was rolled back has lower views, and must be reached to be found out.
constexpr Micros kForgetViewUs = 500'000;

}  // namespace

ClusterLink::ClusterLink(const ClientConfig& config, Network& network)
    : config_(config),
      link_{network, config.group, config.packet_bytes},
      keys_(config.key),
      replicas_(config.replicas),
      preferred_(config.session[0]) {}

bool ClusterLink::knows(ReplicaId id) const {
  return std::find(replicas_.begin(), replicas_.end(), id) != replicas_.end();
}

std::optional<ClusterLink::Opened> ClusterLink::open(ByteView packet) {
  Header header;
  if (packet.size() > config_.packet_bytes || !header.parse(packet, config_.group) ||
      header.kind != PacketKind::kReply) {
    return std::nullopt;
  }
  packet_.assign(packet.begin(), packet.end());
  const Member sender{{}, ReplicaId{header.sender}, header.replica_context().incarnation};
  if (header.key_tag() == kKnockTag) {
    return open_welcome(header) ? std::optional(Opened{sender}) : std::nullopt;
  }
  if (!open_reply(header)) return std::nullopt;
  return Opened{sender, ByteView(packet_).sub(kHeaderBytes)};
}

bool ClusterLink::open_welcome(const Header& header) {
  const Key key = reply_key(keys_.knock(), config_.session, ReplicaId{header.sender},
                            header.replica_context().incarnation);
  Welcome welcome;
  if (!Inbox(key).open(header, packet_) || !decode(ByteView(packet_).sub(kHeaderBytes), welcome)) {
    return false;
  }
  if (keys_.take(welcome.generation, welcome.ticket)) {
    outbox_.emplace(link_, welcome.generation, request_key(keys_.current().key, config_.session),
                    PacketKind::kOrdered, raw(config_.client), config_.session, group_peer());
  }
  if (welcome.directive > directive_ && !welcome.replicas.empty()) {
    directive_ = welcome.directive;
    replicas_.clear();
    for (const ReplicaAddress& replica : welcome.replicas) replicas_.push_back(replica.id);
    link_.network.set_replicas(welcome.replicas);
  }
  return true;
}

bool ClusterLink::open_reply(const Header& header) {
  const ReplicaId sender{header.sender};
  const ClientKeys::Held* held = keys_.tagged(header.key_tag());
  if (held == nullptr || !knows(sender)) out_of_date_ = true;
  if (held == nullptr) return false;
  const auto key_of = [&](Incarnation incarnation) {
    return reply_key(held->key, config_.session, sender, incarnation);
  };
  if (const auto known = inboxes_.find(sender); known != inboxes_.end()) {
    const Verdict verdict = known->second[held->generation].open(header, packet_, key_of);
    if (verdict != Verdict::kOldIncarnation) return verdict == Verdict::kFresh;
  }
  // The view may still name an incarnation whose successor only this client has met. Going back
  // lets replays through, and the commit rule is safe against those.
  IncarnationInbox inbox;
  if (inbox.open(header, packet_, key_of) != Verdict::kFresh) return false;
  inboxes_[sender][held->generation] = std::move(inbox);
  return true;
}

void ClusterLink::knock() {
  out_of_date_ = false;
  Outbox outbox(link_, {}, request_key(keys_.knock(), config_.session), PacketKind::kDirect,
                raw(config_.client), config_.session, {});
  for (const ReplicaId replica : replicas_) {
    outbox.set_destination(replica_peer(replica));
    outbox.add_fields(Knock{config_.reply_address});
    outbox.flush();
  }
}

bool ClusterLink::hear_of(const ViewNumber& view, bool sequenced, Micros now) {
  if (view.round == 0 || (view < view_ && now < view_heard_at_ + kForgetViewUs)) return false;
  view_heard_at_ = now;
  sequenced_ = sequenced;
  if (view != view_ && !knows(view.leader)) out_of_date_ = true;
  return std::exchange(view_, view) != view;
}

bool ClusterLink::hear_of(const ViewInfo& info, Micros now) {
  const bool changed = hear_of(info.view, info.sequenced, now);
  if (info.view.round == 0 || info.view != view_) return false;
  std::optional<Route> route = info.route;
  if (route && route->timed_writes && config_.client == kControlPlane) {
    route = Route{{}, view_.leader, view_.leader};
  }
  return std::exchange(route_, route) != route || changed;
}

bool ClusterLink::takes_writes(const Member& sender) const {
  if (route_) return route_->writer.value_or(sender.id) == sender.id;
  return sender.id == view_.leader && sender.incarnation == view_.incarnation;
}

void ClusterLink::prefer(ReplicaId replica) {
  preferred_ = std::find(replicas_.begin(), replicas_.end(), replica) - replicas_.begin();
}

// Where any replica will do, the first two attempts go to the preferred one, and the rest in turn.
ReplicaId ClusterLink::taker_of(const Request& request) {
  if (!route_) return view_.leader;
  if (const auto& named = request.writes() ? route_->writer : route_->reader) return *named;
  if (request.attempt == UINT8_MAX) ++preferred_;
  return replicas_[(preferred_ + std::max<size_t>(request.attempt, 1) - 1) % replicas_.size()];
}

template <class... Fields>
void ClusterLink::send_as(PacketKind kind, Peer to, const Fields&... fields) {
  if (!outbox_) return;
  outbox_->set_kind(kind);
  outbox_->set_destination(to);
  outbox_->add_fields(fields...);
  outbox_->flush();
}

void ClusterLink::send(const Request& request, bool insist) {
  if (sequenced_) send_as(PacketKind::kOrdered, group_peer(), request);
  if (!sequenced_ || insist) send_as(PacketKind::kDirect, replica_peer(taker_of(request)), request);
}

void ClusterLink::send(const Fetch& fetch) {
  send_as(PacketKind::kDirect, replica_peer(fetch.view.leader), Fetch::kType, fetch);
}

void ClusterLink::send_to_all(const Locate& locate) {
  for (const ReplicaId replica : replicas_) {
    send_as(PacketKind::kDirect, replica_peer(replica), Locate::kType, locate);
  }
}

void ClusterLink::send_to_all(const AwaitWrite& await) {
  for (const ReplicaId replica : replicas_) {
    send_as(PacketKind::kDirect, replica_peer(replica), AwaitWrite::kType, await);
  }
}

}  // namespace stampede
