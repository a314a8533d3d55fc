// A replica's part while it leads one view. It ends with the replica's next promise.
#pragma once

#include "enclave/protocols/common/listeners.h"
#include "enclave/protocols/common/suspicion.h"
#include "enclave/protocols/common/timeouts.h"
#include "enclave/protocols/ordered/gaps.h"
#include "enclave/protocols/ordered/handover.h"
#include "enclave/protocols/ordered/leader_sync.h"
#include "enclave/protocols/ordered/sequencer_watch.h"

namespace stampede {

class Leader {
 public:
  Leader(Core& core, Suspicion& suspicion);

  void on_stamped(const Stamped& packet);
  void on_direct_request(ByteView record);
  void on_fetch(const Caller& caller, const Fetch& fetch);
  void on_ack(MemberIndex from, const Ack& ack);
  void on_standing(const Standing& standing);
  LeaderGaps& gaps() { return gaps_; }
  Listeners& listeners() { return listeners_; }
  Timeouts& timeouts() { return timeouts_; }

  void step();

  bool serving() const { return sync_.established() && sync_.healthy(); }
  const LeaderSync& sync() const { return sync_; }
  // Rules 9 and 10: the reasons for which a leader itself asks for a new view.
  bool wants_new_view() const;
  bool wants_new_fast_set() const;

 private:
  bool wants_new_voters() const;

  Core& core_;
  Suspicion& suspicion_;
  Replies replies_{core_};
  NormalCase normal_{core_, replies_};
  LeaderGaps gaps_{core_, normal_};
  LeaderSync sync_{core_};
  SequencerWatch watch_{core_};
  Listeners listeners_{core_};
  Timeouts timeouts_{core_};
  Handover handover_{core_};
  bool outbid_ = false;
  Micros next_proof_at_ = 0;
};

}  // namespace stampede
