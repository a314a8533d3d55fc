// The seam between replication and the service that is replicated.
#pragma once

#include <functional>
#include <memory>

#include "enclave/wire/ids.h"

namespace stampede {

// The state at the moment the reader was made, in chunks, whatever is applied afterwards. It is
// destroyed before its machine is, and before any undo past that moment.
class SnapshotReader {
 public:
  virtual ~SnapshotReader() = default;

  // Appends the next chunk to `chunk`: about `size_hint` bytes, or one item if that is larger, and
  // never nothing. False once none is left.
  virtual bool next(size_t size_hint, Bytes& chunk) = 0;
};

struct Grant;  // In enclave/grant.h.

// Runs operations for a limited client. Each is like its namesake in StateMachine, but must neither
// tell nor change anything that `grant` does not cover: the result is then the machine's own error.
class LimitedAccess {
 public:
  virtual ~LimitedAccess() = default;

  virtual void query_within(const Grant& grant, ByteView operation, Bytes& result) = 0;
  virtual void apply_within(const Grant& grant, ByteView operation, Bytes& result) = 0;
};

// A deterministic service: equal sequences of apply() give equal results on every replica, whatever
// else was called in between, and also across undo and across a snapshot and its restore.
// Operations come from clients and may be any bytes. Every call does bounded work.
class StateMachine {
 public:
  // A point in the sequence of apply() calls on this object.
  enum class Version : uint64_t {};

  virtual ~StateMachine() = default;

  // Runs an operation that its client declared read-only, and appends its result. One that would
  // write gets an error as its result. Only the leader calls it.
  virtual void query(ByteView operation, Bytes& result) = 0;

  // Runs any operation and appends its result.
  virtual void apply(ByteView operation, Bytes& result) = 0;

  // The two above serve only clients with full access. If this is null, all others are refused.
  virtual LimitedAccess* limited_access() { return nullptr; }

  // These operations come next. A hint: it lets their cache misses overlap, and changes nothing.
  virtual void expect(const std::vector<ByteView>& /*operations*/) {}

  // A running total of the work of query() and apply(), in units of about one key visited. What an
  // apply() adds is the same on every replica. Requests and steps end when they have done enough.
  virtual uint64_t work() const { return 0; }

  virtual Version version() const = 0;
  // Takes back all that was applied after `version`, which is no older than the last commit.
  virtual void undo_to(Version version) = 0;
  // What was applied up to `version` is final. Only now may its events be published.
  virtual void commit_to(Version version) = 0;

  // Several readers may be open at once.
  virtual std::unique_ptr<SnapshotReader> snapshot() = 0;
  // Feeds a new machine the chunks of one snapshot, in order. False if they make no sense.
  virtual bool restore(ByteView chunk) = 0;
  virtual bool finish_restore() = 0;

  // Timeouts, for a machine that has any, such as the expiry of leases. It keeps their deadlines on
  // this replica's clock, on which no result of apply() may depend. A timeout is a few bytes, at
  // most kMaxTimeoutBytes, and enters the log only if a quorum finds it due.
  static constexpr size_t kMaxTimeoutBytes = 64;
  // Called before anything else in each step.
  virtual void set_time(Micros /*now*/) {}
  // Adds up to `limit` timeouts that are due, from the oldest but `skip`. If none is due at all,
  // says when one will be.
  virtual Micros due_timeouts(size_t /*skip*/, size_t /*limit*/, std::vector<Bytes>& /*due*/) {
    return kNever;
  }
  virtual bool is_due(ByteView /*timeout*/) { return false; }
  // Like apply(), but no client can cause it. It may come late, or twice, and then does nothing.
  virtual void apply_timeout(ByteView /*timeout*/) {}

  // A slice of housekeeping that changes no result. True if more is waiting.
  virtual bool maintain() = 0;

  // Null while all is well. Otherwise why the machine must not be used again, such as host memory
  // that was changed or withheld. The result or chunk of the call that set it means nothing.
  virtual const char* fault() const = 0;
};

using StateMachineFactory = std::function<std::unique_ptr<StateMachine>()>;

}  // namespace stampede
