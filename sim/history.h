// What clients asked and were told, and the check that it is linearizable.
//
// Every result names the store's revision, and the ledger gives the order of the writes, so no
// search is needed. The history is linearizable if each result is the one that a single store gives
// at that revision, and no operation saw an older revision than one that had finished before it
// began. Lease operations may leave the revision as it is, so writes are also held to their times.
#pragma once

#include "sim/ledger.h"
#include "sim/operations.h"

namespace stampede::sim {

struct Call {
  Operation operation;
  int64_t floor = 0;  // The newest revision that any client had been told of when it began.
  std::optional<Outcome> outcome;
  bool fast = false;
  Bytes result;
  int64_t revision = 0;
  Micros began_at = 0;
  Micros ended_at = kNever;

  bool done() const { return outcome.has_value(); }
  bool ok() const { return outcome == Outcome::kOk; }
};

inline bool says_not_applied(std::optional<Outcome> outcome) {
  return outcome == Outcome::kTooLarge || outcome == Outcome::kOverloaded ||
         outcome == Outcome::kUnavailable;
}

class History {
 public:
  // With `registers` there is no ledger, and register_check.h takes its place.
  History(Scheduler& scheduler, const StoreSettings& settings, bool registers = false)
      : scheduler_(scheduler), settings_(settings), registers_(registers) {}

  uint64_t new_serial() {
    return serials_ += registers_ && asks_for_previous(serials_ + 1) ? 2 : 1;
  }
  int64_t newest_revision() const { return newest_revision_; }

  // Returns the call's tag.
  uint64_t begin(const std::string& who, Operation operation);
  void end(const std::string& who, const Completion& completion);
  // A write that must never be applied.
  void forbid(Operation operation);
  const Call& call(uint64_t tag) const { return calls_[tag]; }

  // Replays the ledger on one store, and returns that store's hash. Unless the ledger is `whole`,
  // results past its end are let be: a fast commit is known to the client before any replica.
  Digest check(const Ledger& ledger, bool whole);

  // For runs in which requests are forged under a client's own key.
  void ignore_results() { judging_ = false; }

  // Clients may report a rollback only once more hosts have lost state than the cluster allows.
  bool rollback_expected = false;
  // A lease may end early only if the clocks of a whole quorum have run ahead.
  bool early_expiry_expected = false;

 private:
  void check_write(const Call& call, int64_t revision_before, ByteView result);
  void check_expiry(const Call& start, Micros expired_at);
  void fail(const Call& call, const std::string& why);

  Scheduler& scheduler_;
  StoreSettings settings_;
  bool registers_;
  std::deque<Call> calls_;
  bool judging_ = true;
  uint64_t serials_ = 0;
  int64_t newest_revision_ = 0;
};

}  // namespace stampede::sim
