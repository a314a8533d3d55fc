// The log in memory: the entries after its start, each with the digest of the whole log up to it.
#pragma once

#include <deque>

#include "enclave/fifo.h"
#include "enclave/wire/client_messages.h"

namespace stampede {

class Log {
 public:
  struct Item {
    Digest digest{};
    WriteMark last_write;
    uint64_t bytes_through = 0;  // Of memory, by all entries up to this one.
    ByteView record;
  };

  Log() { items_.push_back({}); }

  // Whether a record changes state. The others are never waited for on disk.
  static bool writes(ByteView record);
  // The part of a record that the log keeps.
  static ByteView kept_part(ByteView record);
  // SHA-256, so that a client, who can make GCM tags collide, cannot make digests do so.
  static Digest chain(const Digest& before, ByteView record);

  Slot start() const { return start_; }
  Slot end() const { return start_ + (items_.size() - 1); }
  bool has(Slot slot) const { return slot >= start_ && slot <= end(); }

  // The item at start() has no record.
  const Item& operator[](Slot slot) const {
    STAMPEDE_CHECK(has(slot));
    return items_[slot - start_];
  }
  LogPoint point(Slot slot) const { return {{}, slot, (*this)[slot].digest}; }
  bool holds(const LogPoint& point) const {
    return has(point.slot) && (*this)[point.slot].digest == point.digest;
  }
  // Whether a log that reaches `mark.slot` shows another history there.
  bool contradicts(const WriteMark& mark) const {
    return has(mark.slot) && (*this)[mark.slot].last_write != mark;
  }
  uint64_t bytes_after(Slot slot) const {
    return items_.back().bytes_through - (*this)[slot].bytes_through;
  }

  // Copies the record's kept_part(). `digest` is its chain().
  void append(ByteView record, const Digest& digest);
  void append(ByteView record);
  void truncate_after(Slot slot);
  void forget_first();
  // Starts over from a snapshot.
  void reset(const LogPoint& start, const WriteMark& last_write);

 private:
  // Records lie end to end in blocks, which spares an allocation for each.
  struct Block {
    Bytes bytes;  // Never grows past its first capacity.
    Slot last{};
  };

  ByteView store(ByteView record);

  Slot start_{};
  Fifo<Item> items_;
  std::deque<Block> blocks_;
  Bytes spare_;
};

}  // namespace stampede
