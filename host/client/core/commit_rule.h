// Rules 2 and 3 as a client applies them.
#pragma once

#include "host/client/core/reply_assembly.h"

namespace stampede {

enum class Commit : uint8_t { kNone, kSlow, kFast };

// The latest vote of each follower for one request.
using Votes = std::vector<std::pair<ReplicaId, Vote>>;

class CommitRule {
 public:
  // How the entry of `reply` is known to be committed, if it is.
  Commit judge(const ReplyAssembly& reply, const Votes& votes);

  void on_committed(const Committed& committed) { raise(slow_, committed); }

 private:
  static void raise(Committed& known, const Committed& news);

  // A leader's log only grows within its view, so a commit covers all its earlier replies there.
  Committed fast_;
  Committed slow_;
};

}  // namespace stampede
