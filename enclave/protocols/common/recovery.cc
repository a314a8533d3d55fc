#include "enclave/protocols/common/recovery.h"

namespace stampede {

bool Recovery::checked(bool made_sense) {
  if (const char* fault = core_.service->machine().fault()) core_.stopped = fault;
  return made_sense;
}

bool Recovery::snapshot_chunk(ByteView chunk) {
  if (!loader_) loader_.emplace(core_.service);
  return checked(loader_->add(chunk));
}

bool Recovery::snapshot_end() {
  if (!loader_ || !checked(loader_->finish())) return false;
  const SnapshotHeader& header = loader_->header();
  core_.log.reset(header.point, header.last_write);
  core_.synced = core_.commit = header.point.slot;
  core_.journal.recovered_snapshot(header.last_write);
  loader_.reset();
  return true;
}

bool Recovery::record(ByteView record) {
  bool fits = true;
  const bool parsed =
      JournalRecords::dispatch(record, [&](const auto& change) { fits = fits && replay(change); });
  return checked(parsed && fits);
}

bool Recovery::replay(const EntryRecord& entry) {
  if (entry.slot > core_.log.end() + 1) return false;
  if (entry.slot > core_.log.end()) core_.log.append(entry.record.bytes);
  return replay(entry.progress);
}

bool Recovery::replay(const ProgressRecord& progress) {
  core_.synced = std::max(core_.synced, std::min(progress.synced, core_.log.end()));
  core_.commit = std::max(core_.commit, std::min(progress.commit, core_.synced));
  core_.execute_to(core_.commit);
  core_.trim_log(Slot{UINT64_MAX});
  return true;
}

bool Recovery::replay(const StandingRecord& standing) {
  core_.promised = standing.promised;
  core_.view = standing.view;
  table_ = standing.table;
  return standing.view.number <= standing.promised;
}

bool Recovery::replay(const RewindRecord& rewind) {
  if (!core_.log.holds(rewind.keep) || rewind.keep.slot < core_.commit) return false;
  core_.log.truncate_after(rewind.keep.slot);
  core_.synced = std::min(core_.synced, rewind.keep.slot);
  return true;
}

bool Recovery::replay(const OwnRecord& own) {
  if (core_.in_transfers == WithMachine::kYes) return false;
  Bytes unused;
  core_.service->machine().apply(own.operation.bytes, unused);
  return true;
}

void Recovery::discard() {
  loader_.reset();
  table_.clear();
  static_cast<DurableState&>(core_) = {};
  core_.service.reset();
  core_.service = core_.new_service();
  core_.journal.recovered_snapshot({});
}

void Recovery::finish() {
  core_.known.learn(table_);
  core_.counters.add(core_.view.exists() ? Counter::recovered_from_disk : Counter::recovered_empty);
}

}  // namespace stampede
