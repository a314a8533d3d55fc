#include "enclave/protocols/ordered/router.h"

namespace stampede {

Leader* Router::leader(const ViewNumber& view) {
  return view == core_.promised ? views_.leader.get() : nullptr;
}

Follower* Router::follower(const ViewNumber& view, MemberIndex from) {
  return view == core_.promised && core_.leads(view, from) ? views_.follower.get() : nullptr;
}

CatchUp* Router::catch_up(const ViewNumber& view, MemberIndex from) {
  CatchUp* part = views_.catch_up.get();
  return part != nullptr && part->view() == view && part->source() == from ? part : nullptr;
}

LogServer* Router::server(const ViewNumber& view, MemberIndex from) {
  if (view != core_.promised || (!views_.leader && !core_.leads(view, from))) return nullptr;
  if (!views_.server) views_.server = std::make_unique<LogServer>(core_);
  return views_.server.get();
}

void Router::on_stamped(const Stamped& packet) {
  core_.sequencer.saw(packet.stamp);
  if (views_.leader) views_.leader->on_stamped(packet);
  if (views_.follower) views_.follower->on_stamped(packet);
}

void Router::tell_view(const ReturnAddress& client, const std::optional<WriteMark>& committed) {
  const ViewNumber view = views_.leader || views_.follower ? core_.view.number : ViewNumber{};
  core_.shield.clients().to(client).add(ViewInfo{view, core_.view.sequenced(), committed});
}

void Router::on_direct_request(ByteView record) {
  if (views_.leader) return views_.leader->on_direct_request(record);
  Record parsed;
  if (decode(record, parsed)) tell_view({parsed.caller, parsed.request.reply_address});
}

void Router::on_client_messages(const Caller& caller, ByteView messages) {
  // One message a packet, so that a packet cannot buy more than one message's work.
  size_t count = 0;
  const bool parsed = MessagesToReplica::dispatch(messages, [&](const auto& message) {
    if (count++ == 0) on(caller, message);
  });
  if (!parsed || count != 1) core_.counters.add(Counter::rejected_malformed);
}

void Router::on(const Caller& caller, const Locate& locate) {
  tell_view({caller, locate.reply_address}, committed_after(core_, locate.seen));
  if (locate.complaint && views_.follower) views_.follower->sync().on_complaint();
}

void Router::on(const Caller& caller, const Fetch& fetch) {
  if (Leader* part = leader(fetch.view)) return part->on_fetch(caller, fetch);
  tell_view({caller, fetch.reply_address});
}

void Router::on(const Caller& caller, const AwaitWrite& await) {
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
  if (CatchUp* part = catch_up(entry.view, from)) return part->on_entry(entry);
  if (Leader* part = leader(entry.view)) part->gaps().on_entry(from, entry);
}

void Router::on(MemberIndex from, const Ack& ack) {
  core_.timing.measured(from, ack.echo, core_.now());
  if (Leader* part = leader(ack.view)) {
    part->on_ack(from, ack);
    server(ack.view, from)->on_ack(from, ack);
  }
}

void Router::on(MemberIndex from, const Need& need) {
  if (LogServer* part = server(need.view, from)) part->on_need(from, need);
  if (Leader* part = leader(need.view)) part->gaps().on_need(from, need);
}

void Router::on(MemberIndex from, const TooOld& too_old) {
  if (follower(too_old.view, from) != nullptr || catch_up(too_old.view, from) != nullptr) {
    views_.on_too_old(from, too_old);
  }
}

void Router::on(MemberIndex from, const GapQuery& query) {
  if (Follower* part = follower(query.view, from)) part->on_gap_query(query);
}

void Router::on(MemberIndex from, const GapAgree& agree) {
  if (Leader* part = leader(agree.view)) part->gaps().on_agree(from, agree);
}

void Router::on(MemberIndex /*from*/, const Standing& standing) {
  core_.learn(standing);
  if (views_.leader) views_.leader->on_standing(standing);
}

void Router::on(MemberIndex from, const PollReply& reply) {
  core_.timing.measured(from, reply.echo, core_.now());
  on(from, reply.standing);
  if (views_.polling) views_.polling->on_reply(from, reply);
}

void Router::on(MemberIndex from, const Promise& promise) {
  if (views_.candidate) views_.candidate->on_promise(from, promise);
}

void Router::on(MemberIndex from, const Compare& compare) {
  if (LogServer* part = server(compare.view, from)) part->on_compare(from, compare);
}

void Router::on(MemberIndex from, const Compared& compared) {
  if (CatchUp* part = catch_up(compared.view, from)) part->on_compared(compared);
}

void Router::on(MemberIndex from, const SnapshotPull& pull) {
  if (LogServer* part = server(pull.view, from)) part->on_pull(from, pull);
}

void Router::on(MemberIndex from, const SnapshotPiece& piece) {
  if (CatchUp* part = catch_up(piece.view, from)) part->on_piece(piece);
}

void Router::on(MemberIndex from, const TimeoutQuery& query) {
  if (follower(query.view, from) != nullptr) core_.send(from, vote_on_timeouts(core_, query));
}

void Router::on(MemberIndex from, const TimeoutVote& vote) {
  if (Leader* part = leader(vote.view)) part->timeouts().on_vote(from, vote);
}

}  // namespace stampede
