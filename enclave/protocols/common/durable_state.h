// What rule 7 keeps on disk, and the records that it is written in.
#pragma once

#include "enclave/protocols/log.h"
#include "enclave/wire/peer_messages.h"

namespace stampede {

// Always: log.start() <= commit <= synced <= log.end(), and view.number <= promised.
struct DurableState {
  ViewNumber promised;
  View view;  // The last one installed.
  Log log;
  Slot synced{};  // Up to here the log is known to be the log of the view's leader.
  Slot commit{};
};

// Each record starts with its type. docs/storage.md lists them.
enum class JournalRecord : uint8_t { kEntry = 1, kProgress, kStanding, kRewind, kOwn };

struct ProgressRecord {
  static constexpr auto kType = JournalRecord::kProgress;
  Slot synced{};
  Slot commit{};
  STAMPEDE_FIELDS(synced, commit)
};

// A checkpoint writes some entries a second time, so one that the log already has is passed over.
struct EntryRecord {
  static constexpr auto kType = JournalRecord::kEntry;
  Slot slot{};
  ProgressRecord progress;
  Rest record;
  STAMPEDE_FIELDS(slot, progress, record)
};

struct StandingRecord {
  static constexpr auto kType = JournalRecord::kStanding;
  ViewNumber promised;
  Table table;
  View view;
  STAMPEDE_FIELDS(promised, table, view)
};

// Opens the atomic group that installs a view: the log is cut back to `keep`.
struct RewindRecord {
  static constexpr auto kType = JournalRecord::kRewind;
  LogPoint keep;
  STAMPEDE_FIELDS(keep)
};

// An operation on a state machine that does not follow the log.
struct OwnRecord {
  static constexpr auto kType = JournalRecord::kOwn;
  Rest operation;
  STAMPEDE_FIELDS(operation)
};

using JournalRecords =
    MessageSet<EntryRecord, ProgressRecord, StandingRecord, RewindRecord, OwnRecord>;

}  // namespace stampede
