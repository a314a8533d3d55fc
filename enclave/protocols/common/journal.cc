#include "enclave/protocols/common/journal.h"

namespace stampede {

template <class Type>
Ticket Journal::write(const Type& record, ByteView body) {
  if (!disk_) return {};
  head_.clear();
  Writer{head_}(Type::kType, record);
  return disk_->append(head_, body);
}

Ticket Journal::sync(Ticket ticket) {
  if (disk_) disk_->sync(ticket);
  return ticket;
}

Ticket Journal::write_entry(Slot slot) {
  return write(EntryRecord{slot, {std::min(state_.synced, slot), state_.commit}},
               state_.log[slot].record);
}

Ticket Journal::write_all_after(Slot slot) {
  while (slot < state_.log.end()) write_entry(++slot);
  write(StandingRecord{state_.promised, known_.table(), state_.view});
  return write(ProgressRecord{state_.synced, state_.commit});
}

// `ticket` is a record that holds the present synced mark.
void Journal::note_synced(Ticket ticket) {
  if (newest_binding_ > noted_synced_) synced_barrier_ = sync(ticket);
  noted_synced_ = state_.synced;
  if (!waiting_.empty() && waiting_.back().ticket == synced_barrier_) waiting_.pop_back();
  waiting_.push_back({synced_barrier_, state_.synced});
}

void Journal::appended(bool binding) {
  const Slot slot = state_.log.end();
  const Ticket ticket = write_entry(slot);
  if (Log::writes(state_.log[slot].record)) sync(ticket);
  if (binding) {
    barrier_ = ticket;
    newest_binding_ = slot;
  }
  if (state_.synced > noted_synced_) note_synced(ticket);
}

void Journal::synced_further() { note_synced(write(ProgressRecord{state_.synced, state_.commit})); }

Ticket Journal::promised() {
  return sync(write(StandingRecord{state_.promised, known_.table(), state_.view}));
}

Ticket Journal::applied_own(ByteView operation) { return sync(write(OwnRecord{}, operation)); }

Ticket Journal::installed(const LogPoint& keep, const std::optional<WriteMark>& snapshot) {
  Ticket ticket{};
  if (disk_) {
    const Cut cut = snapshot ? disk_->cut() : Cut{};
    disk_->begin_group();
    if (snapshot) adopt(cut, *snapshot);
    write(RewindRecord{keep});
    ticket = write_all_after(keep.slot);
    disk_->end_group();
  }
  barrier_ = synced_barrier_ = sync(ticket);
  newest_binding_ = noted_synced_ = state_.synced;
  acknowledgeable_.reset();
  waiting_.assign(1, {ticket, state_.synced});
  return ticket;
}

std::optional<Slot> Journal::acknowledgeable() {
  for (; !waiting_.empty() && is_durable(waiting_.front().ticket); waiting_.pop_front()) {
    acknowledgeable_ = waiting_.front().synced;
  }
  return acknowledgeable_;
}

Cut Journal::restate_from(Slot slot) {
  const Cut cut = disk_->cut();
  disk_->begin_group();
  write_all_after(slot);
  disk_->end_group();
  return cut;
}

void Journal::adopt(Cut from, const WriteMark& last_write) {
  stored_ = stored_snapshot();
  adopted_ = last_write;
  adopted_at_ = sync(disk_->adopt_snapshot(from));
}

WriteMark Journal::stored_snapshot() const {
  return adopted_at_ != Ticket{} && is_durable(adopted_at_) ? adopted_ : stored_;
}

uint64_t Journal::begin_snapshot() {
  if (disk_) disk_->begin_snapshot();
  return ++snapshots_begun_;
}

}  // namespace stampede
