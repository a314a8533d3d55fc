// Rule 9 for the sequencer: the leader sends something through it, and sees what comes back.
//
// A client's word moves nothing here. Its request is relayed, and only the loss of the leader's own
// packets ends a sequenced view; only their return starts one.
#pragma once

#include "enclave/protocols/common/core.h"

namespace stampede {

class SequencerWatch {
 public:
  explicit SequencerWatch(Core& core) : core_(core), heard_at_(core.now()) {}

  // The leader's own record, or that of a client that could not get it through.
  void relay(ByteView record);
  // Unless something is under way already.
  void probe();

  // `usable`: the stamp is of this view's epoch, and its number can take a slot.
  void on_stamped(const Stamped& packet, bool usable);

  void step();

 private:
  void send_canary();

  Core& core_;
  Micros heard_at_;
  Bytes canary_;  // The record awaited, or empty.
  Micros last_sent_at_ = 0;
  uint32_t attempts_ = 0;
};

}  // namespace stampede
