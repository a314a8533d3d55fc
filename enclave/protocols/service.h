// The replicated state, as of some slot: the state machine, the table of answered requests and the
// governing state. It decides which of them a client's operations reach.
#pragma once

#include "enclave/counters.h"
#include "enclave/protocols/governance.h"
#include "enclave/protocols/session_table.h"
#include "enclave/state_machine.h"

namespace stampede {

class Service {
 public:
  // Of StateMachine::work(): a few milliseconds. A request takes no further operation past this,
  // and a step no further entry.
  static constexpr uint64_t kWorkBudget = 1 << 15;

  Service(const ClusterSettings& cluster, std::shared_ptr<StateMachine> machine, Counters& counters)
      : counters_(counters), machine_(std::move(machine)), sessions_(cluster) {}

  Slot executed() const { return executed_; }
  uint64_t work() const { return machine_->work() + result_bytes_ / 256; }

  // Before execute(): now and then tells the state machine of the next few dozen operations.
  // `record_at(Slot)` gives a coming entry, or nothing if it is not at hand.
  template <class RecordAt>
  void look_ahead(const RecordAt& record_at) {
    if (expected_through_ > executed_) return;
    expected_.clear();
    for (expected_through_ = executed_;
         expected_.size() < kLookAhead && expected_through_ < executed_ + kLookAhead;) {
      const std::optional<ByteView> record = record_at(expected_through_ + 1);
      if (!record) break;
      ++expected_through_;
      add_expected(*record);
    }
    if (expected_.size() > 1) machine_->expect(expected_);
  }

  // The same before query().
  void look_at(ByteView record);

  // Executes the entry after executed(). A record that does not write changes nothing.
  Answer execute(ByteView record);
  // Answers a request that does not write, stopping once the reply has `budget_bytes`.
  Answer query(const Record& record, size_t budget_bytes);

  // Entries up to `slot` are final.
  void commit_to(Slot slot);
  // Takes back the entries after `slot`, none of which is final.
  void undo_to(Slot slot);

  StateMachine& machine() { return *machine_; }
  const std::shared_ptr<StateMachine>& shared_machine() const { return machine_; }
  SessionTable& sessions() { return sessions_; }
  Governance& governance() { return governance_; }
  // For a new service that was filled from a snapshot.
  void restored_at(Slot slot) { executed_ = slot; }

 private:
  // The versions from before an entry that is not final.
  struct Before {
    Slot slot;
    StateMachine::Version machine;
    SessionTable::Version sessions;
    Governance::Version governance;
  };

  static constexpr size_t kLookAhead = 32;

  void add_expected(ByteView record);
  Answer run(const Record& record);
  template <class Run>
  Answer run_each(ByteView operations, size_t budget_bytes, Counter counter, Run run);
  // Hands the operations to what the client may reach.
  template <bool kWrites>
  Answer run_as(ClientId client, ByteView operations, size_t budget_bytes);
  Answer apply(ClientId client, ByteView operations);

  Counters& counters_;
  std::shared_ptr<StateMachine> machine_;
  SessionTable sessions_;
  Governance governance_;
  Slot executed_{};
  uint64_t result_bytes_ = 0;
  Fifo<Before> open_;
  Slot expected_through_{};
  std::vector<ByteView> expected_;
  Bytes results_;  // Scratch space, so that each answer is allocated once, at its own size.
};

}  // namespace stampede
