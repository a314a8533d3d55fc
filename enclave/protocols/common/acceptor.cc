#include "enclave/protocols/common/acceptor.h"

namespace stampede {

bool Acceptor::willing(MemberIndex candidate) {
  if (core_.journal.failing() || core_.now() < candidates_[candidate].shunned_until) return false;
  return supports_(candidate);
}

PollReply Acceptor::poll_reply(MemberIndex candidate, Micros echo) {
  return {echo,
          willing(candidate),
          core_.suspicious,
          core_.view.number,
          core_.log.start(),
          core_.log.end(),
          core_.standing(),
          core_.view.voters,
          core_.directive.roster.number};
}

void Acceptor::on_poll(MemberIndex from, const Poll& poll) {
  core_.known.learn(poll.table);
  core_.send(from, poll_reply(from, poll.sent_at));
}

void Acceptor::on_prepare(MemberIndex from, const Prepare& prepare) {
  if (!core_.leads(prepare.view, from)) return;
  if (prepare.view == view_ && view_ == core_.promised) {
    owed_ = prepare.inspect;
    return;
  }
  // With both tables merged, they agree exactly if the candidate's was nowhere older.
  core_.known.learn(prepare.table);
  const bool named = names(prepare.table, core_.self);
  const bool current = core_.known.agrees_with(prepare.table);
  if (prepare.view <= core_.promised || !named || !current || !willing(from)) {
    core_.counters.add(Counter::promises_refused);
    return core_.send(from, core_.standing());
  }
  promise(from, prepare.view, prepare.table);
  owed_ = prepare.inspect;
}

void Acceptor::promise(MemberIndex candidate, const ViewNumber& view, const Table& table) {
  const bool suspected = suspicion_.suspects();
  // A candidate that starts over gets no more time for it.
  if (!pending_ || candidate != candidate_) be_patient_from(core_.now());
  // At the leader's own request, this replica stays closed to others. Otherwise it stays open, and
  // of two candidates the higher one wins.
  suspicion_.trust_for(suspected ? 0 : patience_ends_ - std::min(patience_ends_, core_.now()));
  view_ = view;
  candidate_ = candidate;
  pending_ = true;
  owed_.reset();
  ticket_ = core_.promise(view, table);
  core_.counters.add(Counter::promises);
}

void Acceptor::be_patient_from(Micros time) {
  patience_ends_ = time + core_.timing.backoff(failures_ + 1);
}

std::optional<Promise> Acceptor::durable_promise(Slot inspect) const {
  if (view_ != core_.promised || view_ == core_.view.number || !core_.journal.is_durable(ticket_)) {
    return std::nullopt;
  }
  const Log& log = core_.log;
  Promise promise{view_, core_.suspicious, core_.view.number, log.point(core_.synced),
                  log.point(log.end())};
  if (log.has(inspect)) promise.inspected = log.point(inspect);
  promise.witnessed = core_.config.witnessed;
  promise.voters = core_.view.voters;
  promise.oldest_roster = core_.directive.roster.number;
  return promise;
}

void Acceptor::view_started(MemberIndex leader) {
  candidates_[leader] = {};
  failures_ = 0;
  pending_ = false;
  owed_.reset();
}

void Acceptor::step() {
  if (owed_) {
    if (const auto promise = durable_promise(*owed_)) {
      core_.send(candidate_, *promise);
      owed_.reset();
    }
  }
  if (!pending_ || !core_.clock.reached(patience_ends_)) return;
  // One failure may be bad luck. From the second on, the others get their turn.
  Record& record = candidates_[candidate_];
  if (record.failures > 0)
    record.shunned_until = core_.now() + core_.timing.backoff(record.failures);
  ++record.failures;
  ++failures_;
  pending_ = false;
}

}  // namespace stampede
