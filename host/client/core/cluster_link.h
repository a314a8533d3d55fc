// The client's sealed channels to the group, and its guess at where requests should go.
#pragma once

#include <map>

#include "enclave/shield/incarnation_inbox.h"
#include "enclave/wire/client_messages.h"
#include "host/client/core/client_core.h"
#include "host/client/core/client_keys.h"

namespace stampede {

class ClusterLink {
 public:
  ClusterLink(const ClientConfig& config, Network& network);

  struct Opened {
    Member sender;
    ByteView messages;  // Valid until the next call.
  };
  // It takes a Welcome itself, and gives it no messages.
  std::optional<Opened> open(ByteView packet);

  // Until it has a key it can send nothing but knocks.
  KeyGeneration generation() const { return keys_.current().generation; }
  // Asks the replicas for the present key, and for their addresses.
  void knock();
  // Whether it has met a key or a replica that it does not know, since it last knocked.
  bool out_of_date() const { return out_of_date_; }

  const ViewNumber& view() const { return view_; }
  bool sequenced() const { return sequenced_; }
  // Nothing under the ordered protocol.
  const std::optional<Route>& route() const { return route_; }
  bool times_writes() const { return route_ && route_->timed_writes; }
  // Under a route, a reply has its sender in the place of the view's leader.
  bool is_current(const ViewNumber& of_reply) const {
    return route_ ? of_reply.round == view_.round : of_reply == view_;
  }
  // Whether `sender` is among the first to know of each commit in the present view.
  bool takes_writes(const Member& sender) const;
  // It has answered a request that another did not.
  void prefer(ReplicaId replica);
  void prefer_another() { ++preferred_; }
  bool prefers(ReplicaId replica) const {
    return replicas_[preferred_ % replicas_.size()] == replica;
  }

  // Each is true if requests go elsewhere from now on.
  bool hear_of(const ViewInfo& info, Micros now);
  bool hear_of(const ViewNumber& view, bool sequenced, Micros now);

  // `insist`: in a sequenced view, also asks the leader to pass the request on.
  void send(const Request& request, bool insist);
  void send(const Fetch& fetch);
  void send_to_all(const Locate& locate);
  void send_to_all(const AwaitWrite& await);

  uint64_t packets_sent() const { return link_.packets_sealed; }

 private:
  bool open_welcome(const Header& header);
  bool open_reply(const Header& header);
  bool knows(ReplicaId id) const;
  ReplicaId taker_of(const Request& request);
  template <class... Fields>
  void send_as(PacketKind kind, Peer to, const Fields&... fields);

  const ClientConfig& config_;
  Link link_;
  ClientKeys keys_;
  std::optional<Outbox> outbox_;
  std::vector<ReplicaId> replicas_;
  uint64_t directive_ = 0;  // That `replicas_` is from.
  bool out_of_date_ = false;
  std::map<ReplicaId, PerGeneration<IncarnationInbox>> inboxes_;
  Bytes packet_;

  ViewNumber view_;
  bool sequenced_ = false;
  std::optional<Route> route_;
  size_t preferred_;  // Of `replicas_`, where the route leaves the choice.
  Micros view_heard_at_ = 0;
};

}  // namespace stampede
