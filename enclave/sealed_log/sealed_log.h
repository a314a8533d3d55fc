// A replica's durable state: one snapshot and the records written since, encrypted and chained.
//
// Records and snapshot chunks are opaque here. Whatever the host does to the files, recovery gives
// a state that this replica once held, or the empty state.
#pragma once

#include <memory>

#include "enclave/platform/platform.h"
#include "enclave/sealed_log/tuning.h"
#include "enclave/shield/keys.h"

namespace stampede {

// A point in the sequence of records appended by this incarnation. Ticket 0 is always durable.
enum class Ticket : uint64_t {};

// The start of a segment, from which a snapshot's records follow.
enum class Cut : uint64_t {};

// Receives the stored state: the snapshot's chunks, if there is one, and then the records. Of an
// atomic group it keeps all or nothing. A false result means that the bytes make no sense; as they
// are authentic, recovery then stops for good and leaves the files alone.
class RecoverySink {
 public:
  virtual ~RecoverySink() = default;

  virtual bool snapshot_chunk(ByteView chunk) = 0;
  virtual bool snapshot_end() = 0;
  virtual bool record(ByteView record) = 0;
  // Forget all that was delivered: the rest of it is damaged. Delivery may start again.
  virtual void discard() = 0;
};

class SealedLog {
 public:
  // Starts recovery. `keys` are this replica's alone, and new files are under the last. `sink`
  // lives until recovering() is false.
  SealedLog(std::vector<DiskKey> keys, Incarnation incarnation, Disk& disk, Random& random,
            RecoverySink& sink, const LogTuning& tuning = {});
  ~SealedLog();

  void complete(const DiskCompletion& completion);
  // Does bounded work and submits what is due. Returns when it wants the next call.
  Micros step(Micros now);

  // kNone, or why recovery or durable() is stuck. The log retries by itself, and loses no record.
  DiskError error() const;
  // Null, or why recovery will never end: the files are authentic, but of a format unknown here.
  const char* refusal() const;

  // New files are under this key, if it is newer.
  void rekey(const DiskKey& key);
  // Whether part of the state is under an older key. The next snapshot or two end that.
  bool needs_old_key() const;
  // The durable state needs no older key. 0 until this replica is known to have stored one.
  KeyGeneration oldest_key() const;

  // Nothing below may be called while this is true.
  bool recovering() const;

  // Appends the record `head` followed by `body`. It reaches the disk in time, or at once when it
  // or a later one is asked for.
  Ticket append(ByteView head, ByteView body = {});
  // The records between these two calls, which may be many megabytes, survive or vanish together.
  void begin_group();
  void end_group();

  // Group commit: the next step() syncs all up to `ticket`, or the one after a running sync.
  void sync(Ticket ticket);
  Ticket durable() const;

  // Bytes held in memory for the disk. The caller stops appending when there are too many.
  uint64_t backlog_bytes() const;

  // Starts a new segment. Not within a group.
  Cut cut();

  // One snapshot at a time is written in the background. Beginning one abandons the one before.
  void begin_snapshot();
  bool snapshot_has_room() const;
  void add_snapshot_chunk(ByteView chunk);  // Of any size up to 32 MiB.
  void finish_snapshot();
  void abandon_snapshot();
  enum class SnapshotState : uint8_t { kNone, kWriting, kDurable, kFailed };
  SnapshotState snapshot_state() const;

  // With the snapshot kDurable: from here on, the state is that snapshot and the records after
  // `from`. It is a record like any other, and may be part of a group. Once it is durable, older
  // files are removed.
  Ticket adopt_snapshot(Cut from);

  uint64_t snapshot_bytes() const;  // Of the adopted snapshot.
  uint64_t record_bytes() const;    // Of the records that follow it, as padded on disk.

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace stampede
