#include "enclave/protocols/ordered/leader.h"

#include "enclave/protocols/common/membership.h"

namespace stampede {

Leader::Leader(Core& core, Suspicion& suspicion) : core_(core), suspicion_(suspicion) {
  core_.counters.add(Counter::views_led);
  core_.announce_view();
}

void Leader::on_stamped(const Stamped& packet) {
  const bool current = packet.stamp.epoch == core_.view.epoch;
  const bool usable = current && normal_.on_stamped(packet);
  if (core_.config.cluster.use_sequencer) watch_.on_stamped(packet, usable);
  // A client that has not heard of the host-only view yet.
  if (!core_.view.sequenced() && !packet.own && !packet.replayed && !packet.record.empty()) {
    normal_.order(packet.record);
  }
}

void Leader::on_direct_request(ByteView record) {
  if (core_.view.sequenced()) {
    watch_.relay(record);
  } else {
    normal_.order(record);
  }
}

void Leader::on_fetch(const Caller& caller, const Fetch& fetch) {
  if (replies_.on_fetch(caller, fetch)) sync_.hurry();
}

void Leader::on_ack(MemberIndex from, const Ack& ack) {
  sync_.on_ack(from, ack);
  if (ack.diverged) core_.sequencer.lied(core_.now() + core_.tuning.distrust_us);
  if (!ack.complaint || core_.commit < core_.log.end() || core_.now() < next_proof_at_) return;
  // The follower wants to see a commit, and there is nothing to commit.
  next_proof_at_ = core_.now() + core_.timing.timeout();
  if (core_.view.sequenced()) {
    watch_.probe();
  } else {
    normal_.order(core_.own_record(ClientMessage::kProbe));
  }
}

void Leader::on_standing(const Standing& standing) {
  outbid_ = outbid_ || standing.promised > core_.view.number;
}

void Leader::step() {
  const bool sequenced = core_.view.sequenced();
  if (sequenced) gaps_.settle();
  if (const auto record = timeouts_.step()) on_direct_request(*record);
  const bool had_room = normal_.has_room();
  normal_.step();
  const bool full = !had_room || !normal_.has_room();
  if (sequenced) gaps_.announce();
  if (listeners_.wait_for_commit()) sync_.hurry();
  if (sync_.established() && handover_.step(sync_.caught_up())) sync_.tell_all();
  sync_.step(normal_.busy_at(), sequenced ? gaps_.blocking() : 0);
  replies_.step();
  listeners_.step();
  timeouts_.set_timer(core_.log.end());
  if (full && normal_.has_room()) core_.clock.wake_now();
  watch_.step();
  suspicion_.trust_for(sync_.healthy() ? kNever : 0);
}

bool Leader::wants_new_fast_set() const {
  return (core_.fast_followers() & sync_.failed()) != 0 &&
         core_.voting.commits(sync_.fit() | bit(core_.index));
}

bool Leader::wants_new_voters() const {
  if (!sync_.established()) return false;
  const auto next = next_voters(core_, core_.view.voters);
  return next && are_ready(core_, *next, sync_.caught_up() | bit(core_.index));
}

bool Leader::wants_new_view() const {
  return outbid_ || core_.known.table() != core_.view.members ||
         core_.sequencer.epoch() != core_.view.epoch || wants_new_fast_set() || wants_new_voters();
}

}  // namespace stampede
