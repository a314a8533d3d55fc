// A replica's channels to and from client processes: a bounded cache, since all keys are derived.
#pragma once

#include <list>
#include <map>

#include "enclave/config.h"
#include "enclave/shield/channel.h"
#include "enclave/shield/generations.h"

namespace stampede {

struct ReturnAddress {
  Caller caller;
  uint64_t address = 0;
};

class ClientChannels {
 public:
  ClientChannels(const ReplicaConfig& config, Member self, Link& link)
      : config_(config), self_(self), link_(link) {}

  // A caller that has left the cache starts with an empty replay window; the table of answered
  // requests still guards it.
  Verdict open(const Caller& caller, const Header& header, Bytes& packet, Micros now);
  // Gives a client its ticket and the replicas' addresses.
  Verdict answer_knock(const Caller& caller, const Header& header, Bytes& packet);

  // Where the caller wants its replies, from a message that it sealed.
  void set_address(const ReturnAddress& client) { find_or_add(client); }

  // Valid until the next call on this object. What is added for a revoked client goes nowhere.
  Outbox& to(const ReturnAddress& client) { return outbox_of(find_or_add(client)); }

  template <class Message>
  void send_to_all_heard_since(Micros since, const Message& message) {
    for (Channel& channel : recent_) {
      if (channel.heard_at >= since && channel.address) outbox_of(channel).add(message);
    }
  }

  void flush();

 private:
  struct Channel {
    Caller caller;
    PerGeneration<Inbox> inboxes;
    KeyGeneration generation{};  // The newest that the caller has used.
    std::optional<Outbox> outbox;
    std::optional<Peer> address;
    Micros heard_at = 0;
    Micros next_welcome_at = 0;
    bool unflushed = false;
  };

  struct Nowhere final : Network {
    void send(Peer /*to*/, ByteView /*packet*/) override {}
  };

  const ClientEntry* entry_of(ClientId client) const;
  void welcome(const Caller& caller, const ClientEntry& entry, Peer address);
  Channel* find(const Caller& caller);
  Channel& find_or_add(const ReturnAddress& client);
  Channel& add(const Caller& caller);
  Outbox& outbox_of(Channel& channel);

  const ReplicaConfig& config_;
  const Member self_;
  Link& link_;
  Nowhere nowhere_;
  Link dead_link_{nowhere_, link_.group, link_.packet_bytes};
  Outbox discarded_{dead_link_, {}, {}, PacketKind::kReply, 0, {}, {}};
  std::list<Channel> recent_;  // The most recently used comes first.
  std::map<Caller, std::list<Channel>::iterator> index_;
  std::vector<Channel*> unflushed_;
};

}  // namespace stampede
