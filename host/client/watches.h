// Watches: each gets every change to its keys once, in order, and only after it has committed.
//
// Only the thread that drives the client may call these: from any callback, between two poll()s, or
// through post(). No call here runs a callback before it returns.
//
// Watches that are up to date share one stream of reads. One that starts in the past, or whose
// callback refuses an update, keeps nothing but its position, and reads its own way back. So a slow
// watch holds no other up and loses nothing, for as long as the store keeps that history. Reads
// that fail are tried again, so a watch outlives an outage.
#pragma once

#include "host/client/fork_guard.h"
#include "host/client/kv_reply.h"

namespace stampede {

enum class WatchId : uint64_t {};

struct WatchOptions {
  std::string key;
  std::string end;         // As in kv::Range.
  kv::Revision start = 0;  // The first revision to report. 0 means all after the watch's creation.
  bool previous = false;   // Fill in KvEvent::previous.
  bool puts = true;
  bool deletes = true;
};

struct KvEvent {
  bool deleted = false;
  KvEntry entry;  // Of a delete, only `key` and `mod_revision`.
  // Missing if the key was new. A watch that did not ask for it
  // may find it set.
  std::optional<KvEntry> previous;
};

struct WatchUpdate {
  enum class Kind : uint8_t {
    kCreated,    // Comes first. `revision` is the store's, read through the log.
    kEvents,     // `revision` is the store's when they were read.
    kCompacted,  // Comes last: the next events are gone. `revision` is the compaction's.
    kFailed,     // Comes last, with `error`: a rollback, a bad or forbidden range, a closed client.
  };

  WatchId id{};
  Kind kind{};
  kv::Revision revision = 0;
  std::vector<const KvEvent*> events;  // Shared among watches, and valid only during the call.
  bool partial = false;  // The last event's revision is too large for one update. One without this
                         // follows, even with no events.
  Error error;
};

class Watches {
 public:
  // Returning false refuses a kEvents update, and pauses the watch. After resume() the same events
  // come again. The other kinds cannot be refused.
  using Callback = std::function<bool(const WatchUpdate&)>;

  // A client has one at most, and must be closed before this is destroyed.
  explicit Watches(Client& client);
  ~Watches();

  WatchId add(WatchOptions options, Callback callback);
  // These two ignore a watch that has ended. After cancel(), its callback is never called.
  void resume(WatchId id);
  void cancel(WatchId id);

  // For progress notices. Calls `done` with a revision at least as new as the store's at this call,
  // at a moment when each watch that is up to date has had all its events to there and none beyond.
  void sync(std::function<void(Result<kv::Revision>)> done);
  // The revision up to which the watch has had every event. 0 before kCreated and after its end.
  kv::Revision progress(WatchId id) const;

  // Ends every watch with kFailed, once the client is closed.
  void close();

 private:
  class Hub;
  ForkGuard fork_guard_;
  std::unique_ptr<Hub> hub_;
};

}  // namespace stampede
