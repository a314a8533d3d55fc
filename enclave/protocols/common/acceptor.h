// Rules 5 and 10 for the replica that is asked: when it promises, and what it then says.
#pragma once

#include "enclave/protocols/common/suspicion.h"

namespace stampede {

class Acceptor {
 public:
  // `supports`: whether the protocol has cause to promise a candidate.
  Acceptor(Core& core, Suspicion& suspicion, std::function<bool(MemberIndex)> supports)
      : core_(core), suspicion_(suspicion), supports_(std::move(supports)) {}

  // Whether it would promise `candidate`, who may be this replica.
  bool willing(MemberIndex candidate);
  PollReply poll_reply(MemberIndex candidate, Micros echo);
  void on_poll(MemberIndex from, const Poll& poll);
  void on_prepare(MemberIndex from, const Prepare& prepare);

  void promise(MemberIndex candidate, const ViewNumber& view, const Table& table);
  // What it tells the candidate, once the promise is on disk.
  std::optional<Promise> durable_promise(Slot inspect) const;

  // A candidate, perhaps this replica, has its promise and still has time.
  bool pending() const { return pending_; }
  void be_patient_from(Micros time);
  // `leader` has started the promised view.
  void view_started(MemberIndex leader);

  void step();

 private:
  struct Record {
    uint32_t failures = 0;
    Micros shunned_until = 0;
  };

  Core& core_;
  Suspicion& suspicion_;
  const std::function<bool(MemberIndex)> supports_;
  std::array<Record, kMaxPlaces> candidates_;
  uint32_t failures_ = 0;  // Since the last view, by anyone.

  ViewNumber view_;  // The last promise that this incarnation was asked for, and gave.
  MemberIndex candidate_ = 0;
  Ticket ticket_{};
  bool pending_ = false;
  Micros patience_ends_ = 0;
  std::optional<Slot> owed_;  // The `inspect` of a Prepare that has no answer yet.
};

}  // namespace stampede
