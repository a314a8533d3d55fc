// Checks that all replicas commit one log.
#pragma once

#include <map>

#include "sim/scheduler.h"

namespace stampede::sim {

class CommitCheck {
 public:
  // What one enclave has committed since it last skipped ahead, as it does over a snapshot.
  struct Cursor {
    Slot slot{};
    Slot no_writes_after{};
  };

  explicit CommitCheck(Scheduler& scheduler) : scheduler_(scheduler) {}

  void committed(const std::string& who, Cursor& cursor, const LogPoint& point, bool writes);

  // Entries that do not write skip the disk, so from now on their slots may be taken again.
  void enclave_restarted() { reads_may_vanish_ = true; }

 private:
  // Whether a write continues the one chain of all committed writes.
  bool in_chain(const LogPoint& point, Slot no_writes_after);

  Scheduler& scheduler_;
  std::map<Slot, Digest> entries_;  // The first that was committed in each slot.
  std::map<Slot, Digest> writes_;
  bool reads_may_vanish_ = false;
};

}  // namespace stampede::sim
