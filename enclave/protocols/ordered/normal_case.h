// Rule 1: requests wait in a window, and go into the log in order.
#pragma once

#include "enclave/protocols/ordered/replies.h"
#include "enclave/protocols/window.h"

namespace stampede {

class NormalCase {
 public:
  NormalCase(Core& core, Replies& replies);

  // A position in the window is a slot.
  Window& window() { return window_; }
  // The highest slot that the sequencer is known to have given out.
  Slot stamped_through() const { return stamped_through_; }
  // How long a hole among the stamps may be mere reordering: no time on a path that has kept order.
  Micros reorder_us() const { return core_.now() < disorder_until_ ? core_.tuning.reorder_us : 0; }
  // When the last entry other than a probe was appended.
  Micros busy_at() const { return busy_at_; }

  // False if the stamp's number is used up already, or lies too far ahead to be believed.
  bool on_stamped(const Stamped& packet);
  // The leader of a host-only view gives a request the next slot.
  void order(ByteView record);

  // Whether memory and disk have room for more entries.
  bool has_room() const;
  // Up to this slot, what is uncommitted takes no room.
  void must_reach(Slot slot) { must_reach_ = slot; }
  // Appends the window's next cell, and votes or replies. `confirmed`: it is the leader's entry.
  void append_next(const Digest& digest, bool confirmed);

  void step();

 private:
  bool may_append(const Window::Cell& cell) const;
  void answer(const Window::Cell& cell);

  Core& core_;
  Replies& replies_;
  const bool leading_;
  const bool fast_;
  Window window_;
  Slot stamped_through_;
  Slot ordered_through_;
  Slot must_reach_{};
  Micros busy_at_;
  Micros disorder_until_ = 0;
};

}  // namespace stampede
