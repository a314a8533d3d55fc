// Rule 5 for the replica that asks: one attempt at one view number.
#pragma once

#include "enclave/protocols/common/acceptor.h"
#include "enclave/protocols/common/log_choice.h"

namespace stampede {

class Candidate {
 public:
  // Promises a new view number itself. It keeps `unfit` out of the fast set if it can.
  Candidate(Core& core, Acceptor& acceptor, MemberSet unfit);

  const ViewNumber& number() const { return number_; }
  MemberSet unfit() const { return unfit_; }
  // It has learnt of an incarnation that its table lacks, and must start over.
  bool outdated() const { return !choice_ && table_ != core_.known.table(); }

  void on_promise(MemberIndex from, const Promise& promise);

  // The starting log, once enough replicas have promised.
  const std::optional<LogChoice>& step();

  // The newest commit that the control plane has told any of them of.
  WriteMark witnessed() const;
  // For a candidate that has the chosen log.
  View view() const;

 private:
  View make_view(const LogChoice& choice) const;
  bool has_quorum(const LogChoice& choice) const;
  std::optional<Voters> step_wanted(const LogChoice& choice) const;
  Voters voters_for(const LogChoice& choice) const;
  bool could_improve(const LogChoice& choice) const;
  bool lags(MemberIndex index, const LogChoice& choice) const;
  MemberSet caught_up(const LogChoice& choice) const;
  MemberSet fast_set(const LogChoice& choice, const Voters& voters) const;

  Core& core_;
  Acceptor& acceptor_;
  const ViewNumber number_;
  const Table table_;
  const MemberSet unfit_;
  Promises promises_;
  Slot inspect_{};
  Micros resend_at_ = 0;
  Micros quorum_since_ = 0;
  std::optional<LogChoice> choice_;
  View view_;  // Settled with the choice, but for its epoch.
};

}  // namespace stampede
