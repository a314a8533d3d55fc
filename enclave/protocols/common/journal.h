// Rule 7: writes each change of the durable state, and knows what each message must wait for.
//
// With `--durability memory` it writes nothing, and nothing waits.
#pragma once

#include "enclave/protocols/common/durable_state.h"
#include "enclave/sealed_log/sealed_log.h"
#include "enclave/shield/incarnations.h"

namespace stampede {

class Journal {
 public:
  Journal(const DurableState& state, const Incarnations& known) : state_(state), known_(known) {}

  // Null in memory mode.
  SealedLog* disk() const { return disk_.get(); }
  void attach(std::unique_ptr<SealedLog> disk) { disk_ = std::move(disk); }

  // Each of these is called after the change.
  // `binding`: the entry writes, and it is not this replica's turn to answer early.
  void appended(bool binding);
  void synced_further();
  Ticket promised();
  Ticket applied_own(ByteView operation);
  // With `snapshot`, the log starts from the snapshot just stored, whose last write it is.
  Ticket installed(const LogPoint& keep, const std::optional<WriteMark>& snapshot);

  // A vote or a reply for the log as it is now leaves once this is durable. Reads add nothing to
  // it.
  Ticket barrier() const { return barrier_; }
  bool is_durable(Ticket ticket) const { return !disk_ || disk_->durable() >= ticket; }
  // The synced mark that may be acknowledged. Nothing until the view's install is durable.
  std::optional<Slot> acknowledgeable();

  bool failing() const { return disk_ && disk_->error() != DiskError::kNone; }
  uint64_t backlog_bytes() const { return disk_ ? disk_->backlog_bytes() : 0; }

  // Starts a segment that stands alone, given a snapshot at `slot`.
  Cut restate_from(Slot slot);
  void adopt(Cut from, const WriteMark& last_write);
  void recovered_snapshot(const WriteMark& last_write) { stored_ = last_write; }
  WriteMark stored_snapshot() const;

  // The disk takes one snapshot at a time. Each start gets a number, and the newest one holds it.
  uint64_t begin_snapshot();
  bool holds_snapshot(uint64_t number) const { return number == snapshots_begun_; }

 private:
  struct Waiting {
    Ticket ticket;
    Slot synced;
  };

  template <class Type>
  Ticket write(const Type& record, ByteView body = {});
  Ticket write_entry(Slot slot);
  Ticket write_all_after(Slot slot);
  Ticket sync(Ticket ticket);
  void note_synced(Ticket ticket);

  const DurableState& state_;
  const Incarnations& known_;
  std::unique_ptr<SealedLog> disk_;
  Bytes head_;

  Ticket barrier_{};
  Slot newest_binding_{};
  Slot noted_synced_{};
  Ticket synced_barrier_{};  // Covers a synced mark above every binding entry in noted_synced_.
  std::deque<Waiting> waiting_;
  std::optional<Slot> acknowledgeable_;

  uint64_t snapshots_begun_ = 0;
  WriteMark stored_;
  WriteMark adopted_;
  Ticket adopted_at_{};
};

}  // namespace stampede
