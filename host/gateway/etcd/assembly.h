// The memory in which watchers put together revisions that span several pages.
//
// Within its budget they all go on at once. Past it they take turns, and the one whose turn it is
// finishes its revision. So it holds at most the budget, a page and one revision.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "host/client/watches.h"

namespace stampede::etcd {

class Assembly {
 public:
  using Turn = std::shared_ptr<void>;  // It ends when it is let go of.

  Assembly(Watches& watches, size_t budget_bytes)
      : watches_(watches), budget_bytes_(budget_bytes) {}

  size_t& bytes() { return bytes_; }
  bool full() const { return bytes_ > budget_bytes_; }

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
  const size_t budget_bytes_;
  size_t bytes_ = 0;
  bool taken_ = false;
  std::vector<WatchId> waiting_;
};

}  // namespace stampede::etcd
