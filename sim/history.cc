#include "sim/history.h"

#include <map>
#include <set>

#include "enclave/store/leases.h"
#include "sim/host_memory.h"
#include "sim/own_service.h"
#include "sim/register_check.h"

namespace stampede::sim {
namespace {

constexpr std::array kOutcomeNames = {"ok",     "too large", "overloaded", "unavailable",
                                      "denied", "undecided", "rolled back"};

}  // namespace

uint64_t History::begin(const std::string& who, Operation operation) {
  if (scheduler_.tracing()) scheduler_.note(who, "begins " + operation.label);
  calls_.push_back({std::move(operation), newest_revision_});
  calls_.back().began_at = scheduler_.now();
  return calls_.size() - 1;
}

void History::forbid(Operation operation) {
  calls_.push_back({std::move(operation), 0, Outcome::kUnavailable});
}

void History::end(const std::string& who, const Completion& completion) {
  Call& call = calls_.at(completion.tag);
  if (call.done()) fail(call, "completed twice");
  call.outcome = completion.outcome;
  call.ended_at = scheduler_.now();
  call.fast = completion.fast;
  call.result = completion.result.copy();
  call.revision = call.ok() ? revision_of(call.result) : 0;
  scheduler_.mix(completion.tag << 32 | call.revision << 8 | raw(completion.outcome));
  if (scheduler_.tracing()) {
    scheduler_.note(who, "ends " + call.operation.label + ": " +
                             kOutcomeNames.at(raw(completion.outcome)) +
                             (call.ok() ? " at revision " + std::to_string(call.revision) : "") +
                             (call.fast ? ", fast" : ""));
  }

  if (call.ok()) {
    scheduler_.tally.add(call.fast ? Event::fast_commits : Event::slow_commits);
    if (call.revision < call.floor && !registers_) {
      fail(call, "is not linearizable: it saw revision " + std::to_string(call.revision) +
                     " after revision " + std::to_string(call.floor) + " was acknowledged");
    }
    newest_revision_ = std::max(newest_revision_, call.revision);
  } else if (call.outcome == Outcome::kRolledBack) {
    if (!rollback_expected) fail(call, "found an acknowledged write missing");
  } else if (call.operation.access == Access::kWrite) {
    scheduler_.tally.add(says_not_applied(call.outcome) ? Event::told_not_applied
                                                        : Event::told_undecided);
  }
}

Digest History::check(const Ledger& ledger, bool whole) {
  if (registers_) {
    check_registers(calls_, [this](const Call& call, const std::string& why) { fail(call, why); });
    return {};
  }
  std::map<std::string_view, const Call*> writes;
  std::multimap<int64_t, const Call*> reads;
  for (const Call& call : calls_) {
    if (call.operation.access == Access::kWrite) {
      writes.emplace(ByteView(call.operation.bytes).text(), &call);
    } else if (call.ok()) {
      reads.emplace(call.revision, &call);
    }
  }

  Rng random(0);
  HeapMemory memory;
  const std::unique_ptr<Store> store = make_checked_store(settings_, memory, random);
  Bytes result;
  // Drops the reads that the store answers alike at this point.
  const auto explain_reads = [&] {
    for (auto [read, last] = reads.equal_range(store->usage().revision); read != last;) {
      Bytes answer;
      store->query(read->second->operation.bytes, answer);
      read = answer == read->second->result ? reads.erase(read) : std::next(read);
    }
  };

  std::set<const Call*> applied;
  std::map<int64_t, const Call*> lease_starts;
  Micros latest_begin = 0;
  explain_reads();
  for (const Ledger::Item& item : ledger.items()) {
    const StoreUsage before = store->usage();
    result.clear();
    item.is_timeout ? store->apply_timeout(item.operation) : store->apply(item.operation, result);
    store->commit_to(store->version());
    explain_reads();

    store::Expiry expiry;
    if (item.is_timeout && store->usage().leases < before.leases &&
        decode(item.operation, expiry) && lease_starts.count(expiry.id) != 0) {
      check_expiry(*lease_starts[expiry.id], item.committed_at);
    }
    const auto write = writes.find(ByteView(item.operation).text());
    if (item.is_timeout || write == writes.end()) continue;
    const Call& call = *write->second;
    if (!applied.insert(&call).second) fail(call, "was applied twice");
    check_write(call, before.revision, result);
    if (call.ok() && call.ended_at < latest_begin) {
      fail(call, "is not linearizable: it was applied after a write that it preceded");
    }
    latest_begin = std::max(latest_begin, call.began_at);
    if (call.operation.starts_lease != 0) lease_starts[call.operation.starts_lease] = &call;
  }

  for (const auto& [bytes, call] : writes) {
    const bool due = whole || call->revision < store->usage().revision;
    if (call->ok() && due && applied.count(call) == 0) fail(*call, "was acknowledged, and is lost");
  }
  if (!reads.empty() && (whole || reads.begin()->first < store->usage().revision)) {
    fail(*reads.begin()->second, "got a result that never held");
  }
  return store->hash();
}

void History::check_write(const Call& call, int64_t revision_before, ByteView result) {
  if (says_not_applied(call.outcome)) fail(call, "was applied, but its client was told otherwise");
  if (call.ok() && result != call.result) fail(call, "got another result than the committed one");
  if (revision_before < call.floor) {
    fail(call, "is not linearizable: it was applied before a revision that preceded it");
  }
  if (call.outcome == Outcome::kUndecided) scheduler_.tally.add(Event::undecided_but_applied);
}

void History::check_expiry(const Call& start, Micros expired_at) {
  scheduler_.tally.add(Event::leases_expired);
  if (expired_at < start.began_at + kLeaseUs && !early_expiry_expected) {
    fail(start, "started a lease that expired early");
  }
}

void History::fail(const Call& call, const std::string& why) {
  if (judging_) scheduler_.unsafe('"' + call.operation.label + "\" " + why);
}

}  // namespace stampede::sim
