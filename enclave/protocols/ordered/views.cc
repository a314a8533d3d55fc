#include "enclave/protocols/ordered/views.h"

namespace stampede {

// Rule 5: after a promise a replica acts in no lower view.
void Views::end_parts_of_older_views() {
  if (parts_view_ == core.promised) return;
  parts_view_ = core.promised;
  leader.reset();
  follower.reset();
  catch_up.reset();
  server.reset();
  polling.reset();
  if (candidate && candidate->number() != core.promised) candidate.reset();
  core.known.reclaim();
}

void Views::install(const View& view, StartingLog log) {
  const MemberIndex leader_index = core.known.index_of(view.number.leader).value_or(0);
  core.install(view, std::move(log));
  end_parts_of_older_views();
  catch_up.reset();
  candidate.reset();
  polling.reset();
  rolled_back = false;
  acceptor.view_started(leader_index);
  if (leader_index == core.index) {
    leader = std::make_unique<Leader>(core, suspicion);
  } else {
    follower = std::make_unique<Follower>(core, suspicion, leader_index);
  }
  core.clock.wake_now();
}

void Views::install_first_view(const WriteMark& start) {
  const Log& log = core.log;
  if (core.promised.round != 0 || log[log.end()].last_write != start) return;
  View view{{}, {}, {core.directive.roster}};
  for (const ReplicaId id : view.voters.now.ids) {
    view.members.push_back({{}, id, Incarnation{1}});
    if (view.fast_set.size() < core.voting.quorum().commit()) view.fast_set.push_back(id);
  }
  view.number = {{}, 1, view.members.front().id, Incarnation{1}};
  view.start = log.point(log.end());
  install(view, {view.start});
  // The replicas of a new cluster do not start at the same instant.
  suspicion.trust_for(core.timing.stall());
}

void Views::on_prepare(MemberIndex from, const Prepare& prepare) {
  acceptor.on_prepare(from, prepare);
  end_parts_of_older_views();
}

void Views::on_start_view(MemberIndex from, const StartView& start) {
  const View& view = start.view;
  if (!core.leads(view.number, from) || start.sync.view != view.number) return;
  // Rule 6: a new incarnation never resumes the view that it finds.
  const bool named = names(view.members, core.self);
  if (view.number < core.promised || !named) return core.send(from, core.standing());

  if (view.number > core.promised) core.promise(view.number, view.members);
  end_parts_of_older_views();
  if (!follower && !catch_up) {
    offered_ = view;
    catch_up = std::make_unique<CatchUp>(core, view.number, from, view.start);
    acceptor.view_started(from);
    // With the log at hand, this installs before the next packet of the batch is looked at.
    follow();
  }
  on_sync(from, start.sync);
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

void Views::on_too_old(MemberIndex from, const TooOld& too_old) {
  if (catch_up) return catch_up->on_too_old(too_old);
  if (!follower || too_old.log_start <= core.log.end()) return;
  // The snapshot is of committed state beyond the end of this log, so the log still only grows.
  follower.reset();
  offered_ = core.view;
  catch_up = std::make_unique<CatchUp>(core, core.view.number, from, core.view.start);
  catch_up->take_snapshot();
}

void Views::follow() {
  if (auto log = catch_up->step()) install(offered_, std::move(*log));
}

void Views::poll() {
  const bool asks = leader ? leader->wants_new_view() && core.clock.reached(next_request_at_)
                           : core.successor == core.self.id;
  if ((!asks && !suspicion.suspects()) || acceptor.pending()) return polling.reset();
  if (!polling) polling = std::make_unique<Polling>(core, acceptor);
  if (!polling->step(asks)) return;

  MemberSet unfit = 0;
  if (leader) {
    unfit = leader->sync().failed();
    if (leader->wants_new_fast_set()) core.counters.add(Counter::fast_set_replaced);
    // The first view is replaced as soon as the sequencer answers.
    next_request_at_ = core.view.number.round == 1 ? 0 : core.now() + core.timing.timeout();
  }
  candidate = std::make_unique<Candidate>(core, acceptor, unfit);
  end_parts_of_older_views();
}

void Views::run() {
  if (!acceptor.pending()) {
    catch_up.reset();
    candidate.reset();
    return core.clock.wake_now();
  }
  if (const auto& choice = candidate->step()) return lead(*choice);
  if (candidate->outdated()) {
    candidate = std::make_unique<Candidate>(core, acceptor, candidate->unfit());
    end_parts_of_older_views();
    core.clock.wake_now();
  }
}

// Only what is still in the log can be compared. Of older history, the length has to do.
bool Views::lacks(const WriteMark& mark, const StartingLog& log) const {
  if (mark.slot > log.end().slot) return true;
  if (mark.slot > log.keep.slot) {
    const Digest& digest = log.entries[mark.slot - log.keep.slot - 1].second;
    return !std::equal(mark.digest.begin(), mark.digest.end(), digest.begin());
  }
  const WriteMark& last =
      log.snapshot ? log.snapshot->header().last_write : core.log[log.keep.slot].last_write;
  if (last.slot <= mark.slot) return last != mark;
  return !log.snapshot && core.log.contradicts(mark);
}

void Views::lead(const LogChoice& choice) {
  if (!catch_up) {
    catch_up = std::make_unique<CatchUp>(core, candidate->number(), choice.holder, choice.end);
  }
  acceptor.be_patient_from(catch_up->progress_at());
  auto log = catch_up->step();
  if (!log) return;
  rolled_back = lacks(candidate->witnessed(), *log);
  if (rolled_back) {
    catch_up.reset();
    return candidate.reset();
  }
  const View view = candidate->view();
  if (view.voters.next) core.counters.add(Counter::joint_views_led);
  if (view.voters.now.number != choice.voters.now.number)
    core.counters.add(Counter::rosters_changed);
  install(view, std::move(*log));
}

void Views::step() {
  acceptor.step();
  if (catch_up && !candidate) follow();
  if (leader) leader->step();
  if (follower) follower->step();
  if (!candidate) poll();
  if (candidate) {
    run();
    acceptor.step();
  }
  if (!leader && !follower) core.execute_to(core.commit);
  core.trim_log(server ? server->step() : Slot{UINT64_MAX});
}

}  // namespace stampede
