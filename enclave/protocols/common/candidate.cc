#include "enclave/protocols/common/candidate.h"

#include "enclave/protocols/common/membership.h"

namespace stampede {

Candidate::Candidate(Core& core, Acceptor& acceptor, MemberSet unfit)
    : core_(core),
      acceptor_(acceptor),
      number_{{},
              std::max(core.highest_round, core.promised.round) + 1,
              core.self.id,
              core.self.incarnation},
      table_(core.known.table()),
      unfit_(unfit) {
  acceptor_.promise(core.index, number_, table_);
  core_.counters.add(Counter::candidacies);
}

void Candidate::on_promise(MemberIndex from, const Promise& promise) {
  if (promise.view != number_ || choice_) return;
  std::optional<Promise>& known = promises_[from];
  if (!known || (promise.inspected && promise.inspected->slot == inspect_)) known = promise;
}

// The voters of the highest installed view elect, unless the control plane has ended their roster.
bool Candidate::has_quorum(const LogChoice& choice) const {
  MemberSet promised = 0;
  MemberSet suspicious = 0;
  for (MemberIndex index = 0; index < promises_.size(); ++index) {
    const auto& promise = promises_[index];
    if (!promise) continue;
    if (choice.voters.now.number < promise->oldest_roster) return false;
    promised |= bit(index);
    if (promise->suspicious) suspicious |= bit(index);
  }
  return promises_[core_.index] && choice.voters.has(core_.self.id) &&
         core_.electorate(choice.voters).elects(promised, suspicious);
}

std::optional<Voters> Candidate::step_wanted(const LogChoice& choice) const {
  return choice.installed == core_.established ? next_voters(core_, choice.voters) : std::nullopt;
}

Voters Candidate::voters_for(const LogChoice& choice) const {
  const auto next = step_wanted(choice);
  return next && are_ready(core_, *next, caught_up(choice)) ? *next : choice.voters;
}

bool Candidate::lags(MemberIndex index, const LogChoice& choice) const {
  const auto& promise = promises_[index];
  return !promise || (unfit_ & bit(index)) != 0 || promise->installed < choice.installed ||
         promise->end.slot + core_.tuning.window_slots < choice.end.slot;
}

MemberSet Candidate::caught_up(const LogChoice& choice) const {
  MemberSet members = bit(core_.index);
  for (const MemberIndex index : Each{core_.others()}) {
    if (!lags(index, choice)) members |= bit(index);
  }
  return members;
}

// This replica first, then the voters who promised and have the least to catch up on.
MemberSet Candidate::fast_set(const LogChoice& choice, const Voters& voters) const {
  const Electorate electorate = core_.electorate(voters);
  std::vector<std::tuple<bool, bool, ViewNumber, Slot, MemberIndex>> ranking;
  for (const MemberIndex index : Each{electorate.members()}) {
    if (const auto& promise = promises_[index]) {
      ranking.emplace_back(index == core_.index, !lags(index, choice), promise->installed,
                           promise->end.slot, index);
    }
  }
  std::sort(ranking.rbegin(), ranking.rend());
  MemberSet members = 0;
  for (const auto& ranked : ranking) {
    if (!electorate.commits(members)) members |= bit(std::get<4>(ranked));
  }
  return members;
}

// Whether further promises might give a better fast set, or allow a step to other voters.
bool Candidate::could_improve(const LogChoice& choice) const {
  const MemberSet ready = caught_up(choice);
  const auto next = step_wanted(choice);
  if (next && !are_ready(core_, *next, ready)) return true;
  return core_.sequencer.epoch() != Epoch{} && (fast_set(choice, voters_for(choice)) & ~ready) != 0;
}

const std::optional<LogChoice>& Candidate::step() {
  if (choice_) return choice_;
  promises_[core_.index] = acceptor_.durable_promise(inspect_);
  MemberSet to_ask = 0;
  for (const MemberIndex index : Each{core_.known.present()}) {
    if (!promises_[index]) to_ask |= bit(index);
  }

  const LogChoice choice = choose_log(promises_);
  if (choice.installed.round != 0 && has_quorum(choice)) {
    if (quorum_since_ == 0) quorum_since_ = core_.now();
    if (choice.to_inspect.empty() &&
        (to_ask == 0 || !could_improve(choice) ||
         core_.clock.reached(quorum_since_ + core_.timing.timeout() / 3))) {
      choice_ = choice;
      view_ = make_view(choice);
      return choice_;
    }
    for (const MemberIndex index : choice.to_inspect) to_ask |= bit(index);
    if (!choice.to_inspect.empty() && inspect_ != choice.synced.slot) {
      inspect_ = choice.synced.slot;
      resend_at_ = 0;
      core_.counters.add(Counter::logs_inspected);
      core_.clock.wake_now();
    }
  }
  if (core_.clock.reached(resend_at_)) {
    core_.send_to_each(to_ask & core_.others(), Prepare{number_, table_, inspect_});
    resend_at_ = core_.now() + std::min(core_.timing.retry(), core_.timing.timeout() / 4);
    core_.clock.wake_at(resend_at_);
  }
  return choice_;
}

WriteMark Candidate::witnessed() const {
  WriteMark newest;
  for (const auto& promise : promises_) {
    if (promise) newest = std::max(newest, promise->witnessed);
  }
  return newest;
}

View Candidate::make_view(const LogChoice& choice) const {
  View view{number_, table_, voters_for(choice)};
  for (const MemberIndex index : Each{fast_set(choice, view.voters)}) {
    view.fast_set.push_back(core_.known[index].id);
  }
  view.start = choice.end;
  return view;
}

View Candidate::view() const {
  View view = view_;
  view.epoch = core_.sequencer.epoch();
  view.first_sequence = view.sequenced() ? core_.sequencer.next_sequence() : 0;
  return view;
}

}  // namespace stampede
