#include "enclave/protocols/ordered/router.h"

namespace stampede {

Leader* Router::leader(const ViewNumber& view) {
  return view == core_.promised ? views_.leader.get() : nullptr;
}

Follower* Router::follower(const ViewNumber& view, MemberIndex from) {
  return view == core_.promised && core_.leads(view, from) ? views_.follower.get() : nullptr;
}

void Router::start() {
  // The replicas of a new cluster do not start at the same instant.
  if (core_.config.first_view && views_.install_first_view(*core_.config.first_view)) {
    views_.suspicion.trust_for(core_.timing.stall());
  }
}

void Router::describe(ReplicaStatus& status) const {
  if (views_.in_view) status.role = views_.leader ? Role::kLeader : Role::kFollower;
  status.serving = views_.leader && views_.leader->serving();
}

void Router::on_stamped(const Stamped& packet) {
  core_.sequencer.saw(packet.stamp);
  if (views_.leader) views_.leader->on_stamped(packet);
  if (views_.follower) views_.follower->on_stamped(packet);
}

void Router::on_direct_request(ByteView record) {
  if (views_.leader) return views_.leader->on_direct_request(record);
  Record parsed;
  if (decode(record, parsed)) tell_view({parsed.caller, parsed.request.reply_address});
}

void Router::on_complaint() {
  if (views_.follower) views_.follower->sync().on_complaint();
}

void Router::on_fetch(const Caller& caller, const Fetch& fetch) {
  if (Leader* part = leader(fetch.view)) return part->on_fetch(caller, fetch);
  tell_view({caller, fetch.reply_address});
}

void Router::on_await(const Caller& caller, const AwaitWrite& await) {
  if (views_.leader) views_.leader->listeners().add(caller, await);
}

void Router::on_peer_messages(MemberIndex from, ByteView messages) {
  if (!PeerMessages::dispatch(messages, [&](const auto& message) { on(from, message); })) {
    core_.counters.add(Counter::rejected_malformed);
  }
}

void Router::on(MemberIndex from, const Entry& entry) {
  if (entry.record.size() > max_record_bytes(core_.config.cluster.packet_bytes)) return;
  if (Follower* part = follower(entry.view, from)) return part->sync().on_entry(entry);
  if (CatchUp* part = views_.catch_up_from(entry.view, from)) return part->on_entry(entry);
  if (Leader* part = leader(entry.view)) part->gaps().on_entry(from, entry);
}

void Router::on(MemberIndex from, const Ack& ack) {
  core_.timing.measured(from, ack.echo, core_.now());
  if (Leader* part = leader(ack.view)) {
    part->on_ack(from, ack);
    views_.server_for(ack.view, from)->on_ack(from, ack);
  }
}

void Router::on(MemberIndex from, const Need& need) {
  views_.on(from, need);
  if (Leader* part = leader(need.view)) part->gaps().on_need(from, need);
}

void Router::on(MemberIndex from, const GapQuery& query) {
  if (Follower* part = follower(query.view, from)) part->on_gap_query(query);
}

void Router::on(MemberIndex from, const GapAgree& agree) {
  if (Leader* part = leader(agree.view)) part->gaps().on_agree(from, agree);
}

void Router::on(MemberIndex from, const TimeoutQuery& query) {
  if (follower(query.view, from) != nullptr) core_.send(from, vote_on_timeouts(core_, query));
}

void Router::on(MemberIndex from, const TimeoutVote& vote) {
  if (Leader* part = leader(vote.view)) part->timeouts().on_vote(from, vote);
}

}  // namespace stampede
