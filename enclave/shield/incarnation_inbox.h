// The receiving end of a channel from a replica, whose key changes with each incarnation.
#pragma once

#include "enclave/shield/channel.h"

namespace stampede {

class IncarnationInbox {
 public:
  // Moves on to a newer incarnation as soon as one of its packets opens, and never back.
  template <class KeyOf>
  Verdict open(const Header& header, Bytes& packet, KeyOf key_of) {
    const Incarnation sender = header.replica_context().incarnation;
    if (sender < incarnation_) return Verdict::kOldIncarnation;
    if (inbox_ && sender == incarnation_) {
      if (!inbox_->open(header, packet)) return Verdict::kForged;
    } else {
      Inbox next(key_of(sender));
      if (!next.open(header, packet)) return Verdict::kForged;
      inbox_ = std::move(next);
      incarnation_ = sender;
    }
    return inbox_->fresh(header) ? Verdict::kFresh : Verdict::kReplayed;
  }

 private:
  Incarnation incarnation_{};
  std::optional<Inbox> inbox_;
};

}  // namespace stampede
