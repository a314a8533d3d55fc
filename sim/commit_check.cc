#include "sim/commit_check.h"

namespace stampede::sim {

void CommitCheck::committed(const std::string& who, Cursor& cursor, const LogPoint& point,
                            bool writes) {
  if (point.slot != cursor.slot + 1) cursor.no_writes_after = point.slot - 1;
  cursor.slot = point.slot;

  bool agrees = entries_.emplace(point.slot, point.digest).first->second == point.digest;
  agrees = agrees || reads_may_vanish_;
  if (writes) {
    agrees = in_chain(point, cursor.no_writes_after) && agrees;
    cursor.no_writes_after = point.slot;
  }
  if (!agrees) {
    scheduler_.unsafe("commits disagree: the log of " + who + " up to slot " +
                      std::to_string(raw(point.slot)) + " is not the one that others committed");
  }
}

bool CommitCheck::in_chain(const LogPoint& point, Slot no_writes_after) {
  const auto next = writes_.upper_bound(no_writes_after);
  if (next != writes_.end()) return next->first == point.slot && next->second == point.digest;
  writes_.emplace(point.slot, point.digest);
  return true;
}

}  // namespace stampede::sim
