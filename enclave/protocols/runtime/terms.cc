#include "enclave/protocols/runtime/terms.h"

namespace stampede {

void Terms::on(MemberIndex from, const StartView& start) {
  if (!join(from, start.view)) return;
  joining_table_ = start.view.members;
  const Slot end = core.log.end();
  core.send(from, Ack{start.view.number, serves_log() ? std::optional(end) : std::nullopt, end});
}

void Terms::on(MemberIndex from, const Ack& ack) {
  if (LogServer* part = server_for(ack.view, from)) part->on_ack(from, ack);
  if (acts_in(ack.view) && ack.synced) joined_ |= bit(from);
}

// One that polls may have left the term. If so, it answers the offer with its promise.
void Terms::on(MemberIndex from, const Poll& poll) {
  joined_ &= ~bit(from);
  ViewChange::on(from, poll);
}

void Terms::begin_parts(MemberIndex leader) {
  const bool is_new = std::exchange(begun_, core.view.number) != core.view.number;
  if (is_new) {
    leader_ = leader;
    joined_ = 0;
    outbid_ = false;
    began_at_ = offer_at_ = core.now();
    joining_table_ = core.view.members;
    suspicion.trust_for(0);
    if (leader == core.index) core.counters.add(Counter::views_led);
  }
  begin_term(is_new);
}

void Terms::on_standing(const Standing& standing) {
  outbid_ = outbid_ || standing.promised > core.view.number;
}

bool Terms::supports(MemberIndex other) {
  if (in_view) return other == core.index ? wanted_ : would_leave_for(other);
  if (!joining()) return ViewChange::supports(other);
  // Each new term would make a long transfer start over.
  return core.known.table() != joining_table_ ||
         core.now() >= catch_up->progress_at() + core.timing.stall() / 2;
}

void Terms::shape(View& view) {
  view.fast_set.clear();
  for (const MemberIndex index : lineup_) view.fast_set.push_back(core.known[index].id);
  if (lineup_.empty()) view.fast_set = view.voters.now.ids;
}

void Terms::give_up_on_silent_source() {
  if (!joining() || !core.clock.reached(catch_up->progress_at() + 2 * core.timing.stall())) return;
  catch_up.reset();
  // Its log is as it left it, and it has promised nothing since.
  in_view = serves_log();
  if (in_view) begin_term(false);
}

void Terms::offer() {
  const MemberSet waiting = core.others() & ~joined_;
  if (!leading() || waiting == 0 || !core.clock.reached(offer_at_)) return;
  core.send_to_each(waiting, StartView{core.view});
  offer_at_ = core.now() + core.timing.retry_after(core.now() - began_at_);
  core.clock.wake_at(offer_at_);
}

// Outside a term a replica polls even if it does not want to lead: so the others hear of it.
void Terms::poll() {
  const bool asks = wanted_ && (!in_view || core.clock.reached(next_request_at_));
  if (joining() || (in_view && !asks) || acceptor.pending()) return polling.reset();
  if (!quorum_is_willing(asks && at_once_) || !asks) return;
  next_request_at_ = core.now() + core.timing.timeout();
  stand(0);
}

void Terms::before_protocol() {
  begin_step();
  give_up_on_silent_source();
  offer();
  wanted_ = false;
}

void Terms::after_protocol() {
  if (!candidate) poll();
  end_step();
}

}  // namespace stampede
