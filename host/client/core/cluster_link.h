// The client's sealed channels to the group, and its guess at where requests should go.
#pragma once

#include "enclave/shield/incarnation_inbox.h"
#include "enclave/wire/client_messages.h"
#include "host/client/core/client_core.h"

namespace stampede {

class ClusterLink {
 public:
  ClusterLink(const ClientConfig& config, Network& network);

  struct Opened {
    Member sender;
    ByteView messages;  // Valid until the next call.
  };
  std::optional<Opened> open(ByteView packet);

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
  template <class... Fields>
  void send_as(PacketKind kind, Peer to, const Fields&... fields);

  const ClientConfig& config_;
  Link link_;
  Outbox outbox_;
  std::vector<IncarnationInbox> inboxes_;  // As config_.replicas.
  Bytes packet_;

  ViewNumber view_;
  bool sequenced_ = false;
  Micros view_heard_at_ = 0;
};

}  // namespace stampede
