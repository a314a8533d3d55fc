// A protocol's terms are views. It says when it wants one and whom it supports; the leader offers
// the view to each replica until that has it.
#pragma once

#include "enclave/protocols/common/view_change.h"
#include "enclave/protocols/protocol.h"

namespace stampede {

class Terms : public ViewChange {
 public:
  using ViewChange::ViewChange;

  MemberIndex leader_index() const { return leader_; }
  bool acts_in(const Term& term) const { return in_view && term == core.promised; }
  bool joining() const { return catch_up && !candidate; }
  bool outdated() const { return outbid_ || core.known.table() != core.view.members; }

  void want(bool at_once, const std::vector<MemberIndex>& lineup) {
    wanted_ = true;
    at_once_ = at_once;
    lineup_ = lineup;
  }

  using ViewChange::on;
  void on(MemberIndex from, const StartView& start);
  void on(MemberIndex from, const Ack& ack);
  void on(MemberIndex from, const Poll& poll);

  // A step is these two, around the protocol's own.
  void before_protocol();
  void after_protocol();

 protected:
  // Unless it `is_new`, the replica takes it up again after fetching a snapshot, or failing to.
  virtual void begin_term(bool is_new) = 0;
  virtual bool would_leave_for(MemberIndex other) = 0;

 private:
  void begin_parts(MemberIndex leader) final;
  bool serves_log() const final { return begun_ == core.promised; }
  void on_standing(const Standing& standing) final;
  bool supports(MemberIndex other) final;
  void shape(View& view) final;

  bool leading() const { return in_view && leader_ == core.index; }
  void give_up_on_silent_source();
  void offer();
  void poll();

  Term begun_;
  MemberIndex leader_ = 0;
  MemberSet joined_ = 0;
  bool outbid_ = false;
  Micros began_at_ = 0;
  Micros offer_at_ = 0;
  Table joining_table_;  // Of the term that it was last offered, or began.

  bool wanted_ = false;  // In this step.
  bool at_once_ = false;
  std::vector<MemberIndex> lineup_;
  Micros next_request_at_ = 0;
};

}  // namespace stampede
