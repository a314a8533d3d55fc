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
  // True if requests go elsewhere from now on.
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
  Micros view_heard_at_ = 0;
};

}  // namespace stampede
