#include "enclave/protocols/ordered/views.h"

namespace stampede {

void Views::begin_parts(MemberIndex leader_index) {
  if (leader_index == core.index) {
    leader = std::make_unique<Leader>(core, suspicion);
  } else {
    follower = std::make_unique<Follower>(core, suspicion, leader_index);
  }
}

void Views::end_parts() {
  leader.reset();
  follower.reset();
}

void Views::on_standing(const Standing& standing) {
  if (leader) leader->on_standing(standing);
}

void Views::on_start_view(MemberIndex from, const StartView& start) {
  if (start.sync.view == start.view.number && join(from, start.view)) on_sync(from, start.sync);
}

void Views::on_sync(MemberIndex from, const Sync& sync) {
  if (!core.leads(sync.view, from)) return;
  if (sync.view != core.promised || (!follower && !catch_up)) {
    return core.send(from, core.standing());
  }
  if (follower) return follower->sync().on_sync(sync);
  // Heartbeats alone do not keep a leader that withholds its log.
  if (core.now() < catch_up->progress_at() + 2 * core.timing.stall()) suspicion.heard(sync);
  core.send(from,
            Ack{sync.view, std::nullopt, core.log.end(), sync.sent_at, !core.journal.failing()});
}

void Views::poll() {
  const bool asks = leader ? leader->wants_new_view() && core.clock.reached(next_request_at_)
                           : core.successor == core.self.id;
  if ((!asks && !suspicion.suspects()) || acceptor.pending()) return polling.reset();
  if (!quorum_is_willing(asks)) return;

  MemberSet unfit = 0;
  if (leader) {
    unfit = leader->sync().failed();
    if (leader->wants_new_fast_set()) core.counters.add(Counter::fast_set_replaced);
    // The first view is replaced as soon as the sequencer answers.
    next_request_at_ = core.view.number.round == 1 ? 0 : core.now() + core.timing.timeout();
  }
  stand(unfit);
}

void Views::step() {
  begin_step();
  if (leader) leader->step();
  if (follower) follower->step();
  if (!candidate) poll();
  end_step();
}

}  // namespace stampede
