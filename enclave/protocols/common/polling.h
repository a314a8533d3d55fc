// Rule 10: before a replica disturbs anyone with a Prepare, it asks who would promise.
#pragma once

#include <string>

#include "enclave/protocols/common/acceptor.h"

namespace stampede {

class Polling {
 public:
  Polling(Core& core, Acceptor& acceptor)
      : core_(core), acceptor_(acceptor), began_at_(core.now()) {}

  void on_reply(MemberIndex from, const PollReply& reply);

  // True when this replica should run. `leading`: it is the leader or its successor, and defers to
  // nobody.
  bool step(bool leading);

  // A quorum is willing, but none of it has a view to start from.
  bool all_empty() const { return all_empty_; }
  std::string waiting_for() const;

 private:
  const PollReply* best_reply() const;
  Electorate electorate() const;
  Micros deference(MemberSet voters) const;

  Core& core_;
  Acceptor& acceptor_;
  const Micros began_at_;
  Micros next_poll_at_ = 0;
  std::array<std::optional<PollReply>, kMaxPlaces> replies_;
  std::array<Micros, kMaxPlaces> heard_at_{};
  Micros quorum_since_ = 0;
  bool all_empty_ = false;
};

}  // namespace stampede
