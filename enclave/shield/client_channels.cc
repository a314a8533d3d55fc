#include "enclave/shield/client_channels.h"

namespace stampede {

ClientChannels::Channel* ClientChannels::find(const Caller& caller) {
  if (!recent_.empty() && recent_.front().caller == caller) return &recent_.front();
  const auto found = index_.find(caller);
  if (found == index_.end()) return nullptr;
  recent_.splice(recent_.begin(), recent_, found->second);
  return &recent_.front();
}

Inbox ClientChannels::make_inbox(const Caller& caller) const {
  return Inbox(request_key(client_key(config_.secrets, caller.client), caller.session));
}

ClientChannels::Channel& ClientChannels::add(const Caller& caller, Inbox inbox) {
  if (recent_.size() >= config_.tuning.cached_sessions) {
    if (recent_.back().unflushed) flush();
    index_.erase(recent_.back().caller);
    recent_.pop_back();
  }
  recent_.push_front({caller, std::move(inbox)});
  index_[caller] = recent_.begin();
  return recent_.front();
}

ClientChannels::Channel& ClientChannels::find_or_add(const ReturnAddress& client) {
  Channel* channel = find(client.caller);
  if (channel == nullptr) channel = &add(client.caller, make_inbox(client.caller));
  channel->address = client_peer(client.address);
  return *channel;
}

std::optional<bool> ClientChannels::open(const Caller& caller, const Header& header, Bytes& packet,
                                         Micros now) {
  Channel* channel = find(caller);
  if (channel == nullptr) {
    // Forgeries must not push anyone out of the cache.
    Inbox inbox = make_inbox(caller);
    if (!inbox.open(header, packet)) return std::nullopt;
    channel = &add(caller, std::move(inbox));
  } else if (!channel->inbox.open(header, packet)) {
    return std::nullopt;
  }
  channel->heard_at = now;
  return channel->inbox.fresh(header);
}

Outbox& ClientChannels::outbox_of(Channel& channel) {
  const Peer address = channel.address.value_or(client_peer(0));
  if (!channel.outbox) {
    const Key key = reply_key(client_key(config_.secrets, channel.caller.client),
                              channel.caller.session, self_.id, self_.incarnation);
    channel.outbox.emplace(link_, key, PacketKind::kReply, raw(self_.id),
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
