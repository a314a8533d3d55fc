// Holds numbered items that arrive out of order, and keeps track of asking for the missing ones.
#pragma once

#include "enclave/protocols/clock.h"
#include "enclave/wire/ranges.h"

namespace stampede {

class Window {
 public:
  enum class State : uint8_t {
    kMissing,
    kAwaited,    // Missing, and no longer to be taken from the sequencer.
    kStamped,    // From the sequencer.
    kConfirmed,  // From the replica that decides.
  };

  struct Cell {
    uint64_t position = 0;
    State state = State::kMissing;
    bool replayed = false;
    bool junk = false;       // A packet came with this number, but did not open.
    uint16_t agreed_by = 0;  // A bit for each member that has agreed to wait for the leader.
    uint16_t wanted_by = 0;  // And for each that asked for the item before the leader had it.
    Micros missing_since = 0;
    Micros ask_at = 0;
    Bytes bytes;

    bool present() const { return state >= State::kStamped; }
  };

  // When to ask for a missing item: a while after it was first missed, and again and again.
  struct Patience {
    Micros first_us = 0;
    Micros again_us = 0;
  };

  Window(uint64_t done_through, size_t size) : done_through_(done_through), cells_(size) {}

  uint64_t done_through() const { return done_through_; }
  uint64_t last() const { return done_through_ + cells_.size(); }

  // Null unless done_through() < position <= last().
  Cell* at(uint64_t position) {
    if (position <= done_through_ || position > last()) return nullptr;
    Cell& cell = cells_[position % cells_.size()];
    if (cell.position != position) {
      recycle(cell);
      cell = {position};
    }
    return &cell;
  }
  Cell& next() { return *at(done_through_ + 1); }
  void fill(Cell& cell, State state, ByteView item) {
    if (cell.bytes.capacity() == 0 && !spare_.empty()) {
      cell.bytes = std::move(spare_.back());
      spare_.pop_back();
    }
    cell.state = state;
    cell.bytes.assign(item.begin(), item.end());
  }
  // Done with next(). Unless its bytes are kept, their memory is used again while it is warm.
  void pop(bool keep_bytes = false) {
    if (!keep_bytes) recycle(next());
    ++done_through_;
  }

  // The cell of a position that is done, until a later one takes its place.
  const Cell* past(uint64_t position) const {
    const Cell& cell = cells_[position % cells_.size()];
    return position <= done_through_ && cell.position == position ? &cell : nullptr;
  }

  // Those of the first `limit` missing items, up to `through`, that should be asked for now.
  Ranges due(uint64_t through, size_t limit, Patience patience, Clock& clock) {
    Ranges ranges;
    through = std::min(through, last());
    for (uint64_t position = done_through_ + 1; position <= through && limit > 0; ++position) {
      Cell& cell = *at(position);
      if (cell.present()) continue;
      --limit;
      if (cell.missing_since == 0) {
        cell.missing_since = clock.now();
        cell.ask_at = clock.now() + (cell.junk ? 0 : patience.first_us);
      }
      if (!clock.reached(cell.ask_at)) continue;
      if (!extend(ranges, position)) {
        clock.wake_now();
        break;
      }
      cell.ask_at = clock.now() + patience.again_us;
      clock.wake_at(cell.ask_at);
    }
    return ranges;
  }

 private:
  void recycle(Cell& cell) {
    if (cell.bytes.capacity() != 0) spare_.push_back(std::exchange(cell.bytes, {}));
  }

  uint64_t done_through_;
  std::vector<Cell> cells_;
  std::vector<Bytes> spare_;
};

}  // namespace stampede
