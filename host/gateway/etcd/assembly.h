// The memory in which watchers put together revisions that span several pages.
//
// Within a quarter of the buffer they all go on at once. Past it they take turns, and the one whose
// turn it is finishes its revision. So it holds at most that quarter, a page and one revision.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "host/client/watches.h"
#include "host/gateway/grpc/call.h"

namespace stampede::etcd {

class Assembly {
 public:
  using Turn = std::shared_ptr<void>;  // It ends when it is let go of.

  Assembly(Watches& watches, const grpc::Commons& commons) : watches_(watches), commons_(commons) {}

  bool full() const { return commons_.unfinished_bytes > commons_.max_buffered_bytes / 4; }

  // Null if another has it. The watch is then resumed when that turn ends.
  Turn take_turn(WatchId watch) {
    if (std::exchange(taken_, true)) {
      waiting_.push_back(watch);
      return nullptr;
    }
    return {this, [](Assembly* self) { self->end_turn(); }};
  }

 private:
  void end_turn() {
    taken_ = false;
    for (const WatchId watch : std::exchange(waiting_, {})) watches_.resume(watch);
  }

  Watches& watches_;
  const grpc::Commons& commons_;
  bool taken_ = false;
  std::vector<WatchId> waiting_;
};

}  // namespace stampede::etcd
