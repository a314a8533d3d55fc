// A seeded disk in memory, with a volatile cache. A copy is an independent disk, for a rollback or
// a clone; call kill_process() on it before another enclave uses it.
#pragma once

#include <functional>
#include <map>

#include "enclave/platform/disk.h"
#include "sim/rng.h"

namespace stampede::sim {

// How the disk behaves. It may be changed at any time.
struct DiskBehavior {
  Micros min_latency_us = 20;
  Micros max_latency_us = 400;
  uint64_t capacity_bytes = UINT64_MAX;  // Writes that would pass it fail with kFull.

  // Chances for each request. These are faults of an honest host: they lose nothing that was
  // synced.
  double busy = 0;     // submit() has no room.
  double stall = 0;    // The request takes a hundred times longer.
  double failure = 0;  // It fails. A failed sync loses some of the file's unsynced writes for good.

  // These count as lost state.
  double faked_sync = 0;  // A sync is reported but not done.
  double lie = 0;         // A completion is changed, repeated or made up.
};

// What a hostile host does to the files. Each counts as lost state.
enum class DiskDamage : uint8_t {
  kFlipBit,
  kTruncate,
  kRemoveFile,
  kGarbage,      // Overwrites a file, or adds one.
  kSwapFiles,    // Two files trade names.
  kSpliceFiles,  // Takes some files from the other disk.
  kSpliceBytes,  // Takes a range of one file from the other disk.
};
constexpr unsigned kDiskDamageKinds = 7;

class SimulatedDisk final : public Disk {
 public:
  using Files = std::map<FileId, Bytes>;

  explicit SimulatedDisk(uint64_t seed, const DiskBehavior& initial = {})
      : behavior(initial), rng_(seed) {}

  bool submit(const DiskRequest& request) override;

  // Starts the clock of new requests, and completes those that are due. Call it after each step of
  // the enclave. Returns when it wants the next call, or kNever. `deliver` may call submit().
  Micros run(Micros now, const std::function<void(const DiskCompletion&)>& deliver);

  // Outstanding requests take effect or not, and never complete. The cache survives.
  void kill_process();
  // As kill_process(), and then each unsynced write is kept, lost or torn at sector boundaries,
  // whatever its order. Files that were never synced may vanish, and removed ones may return.
  void lose_power();

  // `other` is an older copy of this disk, a clone's or another replica's. To replace the whole
  // disk, assign to it.
  void damage(DiskDamage kind, const SimulatedDisk& other);

  // The files as a reader would see them.
  const Files& files() const { return files_; }
  void set_files(Files files);
  uint64_t used_bytes() const;
  uint64_t syncs() const { return syncs_; }

  DiskBehavior behavior;

 private:
  struct Pending {
    DiskRequest request;  // Its data is in `data`.
    Bytes data;
    Micros due = kNever;
  };
  // What an unsynced write replaced.
  struct Undo {
    uint64_t offset = 0;
    uint64_t size = 0;
    uint64_t old_file_size = 0;
    Bytes old_bytes;
  };
  struct Unsynced {
    bool created = false;
    std::vector<Undo> writes;
  };

  DiskError perform(const Pending& pending, Bytes& result);
  DiskError write(FileId file, uint64_t offset, ByteView data);
  void sync(FileId file);
  void remove(FileId file);
  void lose_unsynced_writes(FileId file);
  void tell_lie(DiskCompletion truth, Bytes data,
                const std::function<void(const DiskCompletion&)>& deliver);

  uint64_t below(uint64_t bound) { return bound == 0 ? 0 : rng_.below(bound); }
  bool chance(double probability) { return rng_.chance(probability); }
  void flip_bit(Bytes& bytes);
  FileId any_of(const Files& files);

  Rng rng_;
  Files files_;
  std::map<FileId, Unsynced> unsynced_;
  Files removed_;  // Since the last sync.
  std::vector<Pending> pending_;
  uint64_t syncs_ = 0;
};

}  // namespace stampede::sim
