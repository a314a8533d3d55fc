#include "enclave/shield/client_channels.h"

#include "enclave/wire/client_messages.h"

namespace stampede {
namespace {

constexpr Micros kWelcomeAgainUs = 2'000;

}  // namespace

const ClientEntry* ClientChannels::entry_of(ClientId client) const {
  const auto& clients = config_.directive.clients;
  const auto found =
      std::lower_bound(clients.begin(), clients.end(), client,
                       [](const ClientEntry& entry, ClientId id) { return entry.id < id; });
  return found != clients.end() && found->id == client ? &*found : nullptr;
}

ClientChannels::Channel* ClientChannels::find(const Caller& caller) {
  if (!recent_.empty() && recent_.front().caller == caller) return &recent_.front();
  const auto found = index_.find(caller);
  if (found == index_.end()) return nullptr;
  recent_.splice(recent_.begin(), recent_, found->second);
  return &recent_.front();
}

ClientChannels::Channel& ClientChannels::add(const Caller& caller) {
  if (recent_.size() >= config_.tuning.cached_sessions) {
    if (recent_.back().unflushed) flush();
    index_.erase(recent_.back().caller);
    recent_.pop_back();
  }
  recent_.push_front({caller});
  index_[caller] = recent_.begin();
  return recent_.front();
}

ClientChannels::Channel& ClientChannels::find_or_add(const ReturnAddress& client) {
  Channel* channel = find(client.caller);
  if (channel == nullptr) channel = &add(client.caller);
  channel->address = client_peer(client.address);
  return *channel;
}

Verdict ClientChannels::open(const Caller& caller, const Header& header, Bytes& packet,
                             Micros now) {
  const ClientEntry* entry = entry_of(caller.client);
  if (entry == nullptr) return Verdict::kUnknownClient;
  const TrafficKeys* keys = keys_tagged(config_.directive, header.key_tag());
  if (keys == nullptr) return Verdict::kUnknownKey;

  Channel* channel = find(caller);
  Inbox* inbox = channel != nullptr ? channel->inboxes.find(keys->generation) : nullptr;
  if (inbox == nullptr) {
    // Forgeries must not push anyone out of the cache.
    Inbox made(request_key(client_key(*keys, caller.client), caller.session));
    if (!made.open(header, packet)) return Verdict::kForged;
    if (channel == nullptr) channel = &add(caller);
    inbox = &channel->inboxes.add(keys->generation, std::move(made));
  } else if (!inbox->open(header, packet)) {
    return Verdict::kForged;
  }
  channel->heard_at = now;
  channel->generation = std::max(channel->generation, keys->generation);
  if (channel->generation < config_.directive.sending && channel->address &&
      now >= channel->next_welcome_at) {
    channel->next_welcome_at = now + kWelcomeAgainUs;
    welcome(caller, *entry, *channel->address);
  }
  return inbox->fresh(header) ? Verdict::kFresh : Verdict::kReplayed;
}

Verdict ClientChannels::answer_knock(const Caller& caller, const Header& header, Bytes& packet) {
  const ClientEntry* entry = entry_of(caller.client);
  if (entry == nullptr) return Verdict::kUnknownClient;
  Knock knock;
  if (!Inbox(request_key(entry->knock, caller.session)).open(header, packet) ||
      !decode(ByteView(packet).sub(kHeaderBytes), knock)) {
    return Verdict::kForged;
  }
  welcome(caller, *entry, client_peer(knock.reply_address));
  return Verdict::kFresh;
}

void ClientChannels::welcome(const Caller& caller, const ClientEntry& entry, Peer address) {
  const Directive& directive = config_.directive;
  Outbox outbox(link_, {}, reply_key(entry.knock, caller.session, self_.id, self_.incarnation),
                PacketKind::kReply, raw(self_.id), ReplicaContext{self_.incarnation}.pack(),
                address);
  outbox.add_fields(
      Welcome{directive.serial, directive.sending, entry.ticket, directive.addresses});
  outbox.flush();
}

Outbox& ClientChannels::outbox_of(Channel& channel) {
  // Its request may have come through a peer that has not heard of the revocation.
  if (entry_of(channel.caller.client) == nullptr) return discarded_;
  const Peer address = channel.address.value_or(client_peer(0));
  const TrafficKeys& keys = keys_to_send(config_.directive, channel.generation);
  if (!channel.outbox || channel.outbox->generation() != keys.generation) {
    if (channel.outbox) channel.outbox->flush();
    const Key key = reply_key(client_key(keys, channel.caller.client), channel.caller.session,
                              self_.id, self_.incarnation);
    channel.outbox.emplace(link_, keys.generation, key, PacketKind::kReply, raw(self_.id),
                           ReplicaContext{self_.incarnation}.pack(), address);
  }
  channel.outbox->set_destination(address);
  if (!channel.unflushed) unflushed_.push_back(&channel);
  channel.unflushed = true;
  return *channel.outbox;
}

void ClientChannels::flush() {
  for (Channel* channel : unflushed_) {
    if (channel->outbox) channel->outbox->flush();
    channel->unflushed = false;
  }
  unflushed_.clear();
}

}  // namespace stampede
