#include "enclave/protocols/ordered/candidate.h"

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

bool Candidate::has_quorum() const {
  size_t count = 0;
  size_t suspicious = 0;
  for (const auto& promise : promises_) {
    count += promise ? 1 : 0;
    suspicious += promise && promise->suspicious ? 1 : 0;
  }
  return promises_[core_.index] && core_.quorum.elects(count, suspicious);
}

bool Candidate::lags(MemberIndex index, const LogChoice& choice) const {
  const auto& promise = promises_[index];
  return !promise || (unfit_ & bit(index)) != 0 || promise->installed < choice.installed ||
         promise->end.slot + core_.tuning.window_slots < choice.end.slot;
}

// This replica first, then those who promised and have the least to catch up on.
std::vector<MemberIndex> Candidate::fast_set(const LogChoice& choice) const {
  std::vector<std::tuple<bool, bool, ViewNumber, Slot, MemberIndex>> ranking;
  for (MemberIndex index = 0; index < promises_.size(); ++index) {
    if (const auto& promise = promises_[index]) {
      ranking.emplace_back(index == core_.index, !lags(index, choice), promise->installed,
                           promise->end.slot, index);
    }
  }
  std::sort(ranking.rbegin(), ranking.rend());
  std::vector<MemberIndex> members;
  for (size_t i = 0; i < core_.quorum.commit() && i < ranking.size(); ++i) {
    members.push_back(std::get<4>(ranking[i]));
  }
  return members;
}

const std::optional<LogChoice>& Candidate::step() {
  if (choice_) return choice_;
  promises_[core_.index] = acceptor_.durable_promise(inspect_);
  MemberSet to_ask = 0;
  for (MemberIndex index = 0; index < table_.size(); ++index) {
    if (!promises_[index]) to_ask |= bit(index);
  }

  const LogChoice choice = choose_log(promises_);
  if (has_quorum() && choice.installed.round != 0) {
    if (quorum_since_ == 0) quorum_since_ = core_.now();
    const std::vector<MemberIndex> fast = fast_set(choice);
    const bool could_improve =
        to_ask != 0 && core_.sequencer.epoch() != Epoch{} &&
        std::any_of(fast.begin() + 1, fast.end(), [&](MemberIndex i) { return lags(i, choice); });
    if (choice.to_inspect.empty() &&
        (!could_improve || core_.clock.reached(quorum_since_ + core_.timing.timeout() / 3))) {
      choice_ = choice;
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
  const ClusterSettings& cluster = core_.config.cluster;
  View view{number_, table_, cluster.max_crashed, cluster.max_rolled_back};
  for (const MemberIndex index : fast_set(choice)) view.fast_set.push_back(table_[index].id);
  view.epoch = core_.sequencer.epoch();
  view.first_sequence = view.sequenced() ? core_.sequencer.next_sequence() : 0;
  view.start = choice.end;
  return view;
}

}  // namespace stampede
