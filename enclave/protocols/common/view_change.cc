#include "enclave/protocols/common/view_change.h"

namespace stampede {

bool ViewChange::supports(MemberIndex other) {
  return suspicion.suspects() || core.leads(core.promised, other) ||
         core.successor == core.known[other].id;
}

void ViewChange::leave_view() {
  in_view = false;
  end_parts();
}

// Rule 5: after a promise a replica acts in no lower view.
void ViewChange::end_parts_of_older_views() {
  if (parts_view_ == core.promised) return;
  parts_view_ = core.promised;
  leave_view();
  catch_up.reset();
  server.reset();
  polling.reset();
  if (candidate && candidate->number() != core.promised) candidate.reset();
  core.known.reclaim();
}

void ViewChange::install(const View& view, StartingLog log) {
  const MemberIndex leader_index = core.known.index_of(view.number.leader).value_or(0);
  core.install(view, std::move(log));
  end_parts_of_older_views();
  catch_up.reset();
  candidate.reset();
  polling.reset();
  rolled_back = false;
  acceptor.view_started(leader_index);
  in_view = true;
  begin_parts(leader_index);
  core.clock.wake_now();
}

bool ViewChange::install_first_view(const WriteMark& start) {
  const Log& log = core.log;
  if (core.promised.round != 0 || log[log.end()].last_write != start) return false;
  View view{{}, {}, {core.directive.roster}};
  for (const ReplicaId id : view.voters.now.ids) {
    view.members.push_back({{}, id, Incarnation{1}});
    if (view.fast_set.size() < core.voting.quorum().commit()) view.fast_set.push_back(id);
  }
  view.number = {{}, 1, view.members.front().id, Incarnation{1}};
  view.start = log.point(log.end());
  shape(view);
  install(view, {view.start});
  return true;
}

bool ViewChange::join(MemberIndex from, const View& view) {
  if (!core.leads(view.number, from)) return false;
  // Rule 6: a new incarnation never resumes the view that it finds.
  const bool named = names(view.members, core.self);
  if (view.number < core.promised || !named) {
    core.send(from, core.standing());
    return false;
  }
  if (view.number > core.promised) core.promise(view.number, view.members);
  end_parts_of_older_views();
  if (!in_view && !catch_up) {
    offered_ = view;
    catch_up = std::make_unique<CatchUp>(core, view.number, from, view.start);
    acceptor.view_started(from);
    // With the log at hand, this installs before the next packet of the batch is looked at.
    follow();
  }
  return true;
}

void ViewChange::follow() {
  if (auto log = catch_up->step()) install(offered_, std::move(*log));
}

CatchUp* ViewChange::catch_up_from(const ViewNumber& view, MemberIndex from) const {
  CatchUp* part = catch_up.get();
  return part != nullptr && part->view() == view && part->source() == from ? part : nullptr;
}

LogServer* ViewChange::server_for(const ViewNumber& view, MemberIndex from) {
  if (view != core.promised || (!serves_log() && !core.leads(view, from))) return nullptr;
  if (!server) server = std::make_unique<LogServer>(core);
  return server.get();
}

void ViewChange::on(MemberIndex from, const Need& need) {
  if (LogServer* part = server_for(need.view, from)) part->on_need(from, need);
}

void ViewChange::on(MemberIndex from, const TooOld& too_old) {
  if (CatchUp* part = catch_up_from(too_old.view, from)) return part->on_too_old(too_old);
  if (!in_view || too_old.view != core.promised || too_old.log_start <= core.log.end()) return;
  // The snapshot is of committed state beyond the end of this log, so the log still only grows.
  leave_view();
  offered_ = core.view;
  catch_up = std::make_unique<CatchUp>(core, core.view.number, from, core.view.start);
  catch_up->take_snapshot();
}

void ViewChange::on(MemberIndex /*from*/, const Standing& standing) {
  core.learn(standing);
  on_standing(standing);
}

void ViewChange::on(MemberIndex from, const PollReply& reply) {
  core.timing.measured(from, reply.echo, core.now());
  on(from, reply.standing);
  if (polling) polling->on_reply(from, reply);
}

void ViewChange::on(MemberIndex from, const Prepare& prepare) {
  acceptor.on_prepare(from, prepare);
  end_parts_of_older_views();
}

void ViewChange::on(MemberIndex from, const Promise& promise) const {
  if (candidate) candidate->on_promise(from, promise);
}

void ViewChange::on(MemberIndex from, const Compare& compare) {
  if (LogServer* part = server_for(compare.view, from)) part->on_compare(from, compare);
}

void ViewChange::on(MemberIndex from, const Compared& compared) const {
  if (CatchUp* part = catch_up_from(compared.view, from)) part->on_compared(compared);
}

void ViewChange::on(MemberIndex from, const SnapshotPull& pull) {
  if (LogServer* part = server_for(pull.view, from)) part->on_pull(from, pull);
}

void ViewChange::on(MemberIndex from, const SnapshotPiece& piece) const {
  if (CatchUp* part = catch_up_from(piece.view, from)) part->on_piece(piece);
}

bool ViewChange::quorum_is_willing(bool at_once) {
  if (!polling) polling = std::make_unique<Polling>(core, acceptor);
  return polling->step(at_once);
}

void ViewChange::stand(MemberSet unfit) {
  candidate = std::make_unique<Candidate>(core, acceptor, unfit);
  end_parts_of_older_views();
}

void ViewChange::run() {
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
bool ViewChange::lacks(const WriteMark& mark, const StartingLog& log) const {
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

void ViewChange::lead(const LogChoice& choice) {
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
  View view = candidate->view();
  shape(view);
  if (view.voters.next) core.counters.add(Counter::joint_views_led);
  if (view.voters.now.number != choice.voters.now.number)
    core.counters.add(Counter::rosters_changed);
  install(view, std::move(*log));
}

void ViewChange::begin_step() {
  acceptor.step();
  if (catch_up && !candidate) follow();
}

void ViewChange::end_step() {
  if (candidate) {
    run();
    acceptor.step();
  }
  if (!in_view) core.execute_to(core.commit);
  core.trim_log(server ? server->step() : Slot{UINT64_MAX});
}

}  // namespace stampede
