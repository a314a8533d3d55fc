// The state that all parts of a replica share, and the few ways in which it changes.
#pragma once

#include "enclave/protocols/clock.h"
#include "enclave/protocols/common/journal.h"
#include "enclave/protocols/common/sequencer_state.h"
#include "enclave/protocols/quorum.h"
#include "enclave/protocols/snapshot.h"
#include "enclave/protocols/timing.h"
#include "enclave/replica.h"
#include "enclave/shield/shield.h"

namespace stampede {

// No loop over entries, pieces or slots runs longer than this in one step.
constexpr size_t kWorkPerStep = 256;

// A log to install: this replica's own up to `keep`, or a snapshot that ends there, then `entries`.
struct StartingLog {
  LogPoint keep;
  std::optional<SnapshotLoader> snapshot;
  std::deque<std::pair<Bytes, Digest>> entries;

  LogPoint end() const {
    return entries.empty() ? keep : LogPoint{{}, keep.slot + entries.size(), entries.back().second};
  }
};

struct Core : DurableState {
  Core(const ReplicaConfig& config, const Platform& platform, StateMachineFactory factory,
       Observer* observer);

  ReplicaConfig config;  // Only its directive changes.
  const Directive& directive = config.directive;
  const Tuning& tuning = config.tuning;
  const StateMachineFactory factory;
  Observer* const observer;
  WithMachine in_transfers = WithMachine::kYes;  // Set before recovery.

  Incarnations known{directive.members, directive.last_replica};  // Durable too.
  const MemberIndex index;
  const Member self = known[index];

  // Volatile.
  bool suspicious = true;
  bool own_state_suspicious = false;  // The same, of a machine that does not follow the log.
  const char* stopped = nullptr;      // Why this incarnation does nothing any more.
  uint64_t highest_round = 0;         // Of any promise heard of.
  Electorate voting =
      electorate({directive.roster});  // Of the view that this incarnation installed.
  ViewNumber established;  // The last of its views that a quorum is known to have on disk,
  RosterNumber established_roster{};   // and the last such that was not joint.
  std::optional<ReplicaId> successor;  // Whom the leader of `view` asks to take over.
  uint64_t wish_heeded = 0;            // The last directive for which it did so as leader.
  std::optional<Route> route;          // Never under the ordered protocol.
  Counters counters;
  Clock clock;
  Timing timing{tuning, voting.quorum().commit() - 1};
  SequencerState sequencer;
  Shield shield;
  Journal journal{*this, known};
  std::shared_ptr<Service> service;

  Micros now() const { return clock.now(); }
  bool leads(const ViewNumber& number, MemberIndex member) const {
    return known[member].id == number.leader && known[member].incarnation == number.incarnation;
  }
  MemberSet others() const { return static_cast<MemberSet>(known.present() & ~bit(index)); }
  Electorate electorate(const Voters& voters) const {
    return {voters, known, config.cluster.durability};
  }
  MemberSet fast_followers() const;
  Standing standing() const { return {promised, known.table()}; }
  void learn(const Standing& other);

  template <class Message>
  void send(MemberIndex to, const Message& message) {
    shield.to_peer(to).add(message);
  }
  template <class Message>
  void send_to_each(MemberSet members, const Message& message) {
    for (const MemberIndex to : Each{members}) send(to, message);
  }

  ViewInfo view_info(const std::optional<WriteMark>& committed = {}) const {
    const bool known = route || config.cluster.is_ordered();
    return {known ? view.number : ViewNumber{}, view.sequenced(), committed, route};
  }
  // Clients that wait learn of the view now, not at their next retry.
  void announce_view();
  // A record of the replica's own, different from all others of this incarnation.
  Bytes own_record(ClientMessage type, ByteView body = {}) const;

  // Whether memory and disk have room for more entries. A follower allows more than its leader,
  // whose log it must be able to take whole.
  bool has_room(bool leading) const;
  bool disk_keeps_up(bool leading) const;

  // Within a view. `confirmed`: the entry is known to be the leader's entry for its slot.
  void append(ByteView record, const Digest& digest, bool confirmed);
  void mark_synced(Slot slot);
  void commit_to(Slot slot);
  void note_established();

  // Between views.
  Ticket promise(const ViewNumber& number, const Table& table);
  void install(const View& next, StartingLog starting);

  // Without a machine of its own, it shares the present one.
  std::shared_ptr<Service> new_service(WithMachine with = WithMachine::kYes);
  // Executes a bounded number of entries. True once it has reached `slot`.
  bool execute_to(Slot slot, const std::function<void(Slot, Answer)>& executed = {});
  // Of committed state. A leader takes back what it ran ahead, and runs it again afterwards.
  std::unique_ptr<SnapshotSource> take_snapshot(WithMachine with = WithMachine::kYes);
  // Forgets executed entries beyond the bounds, sparing those after `pinned` while it can.
  void trim_log(Slot pinned);

  // Tells the observer of an install that has become durable.
  void report_install();

 private:
  struct Install {
    Ticket ticket;
    ViewNumber view;
    LogPoint log;
  };
  std::deque<Install> unreported_;
};

}  // namespace stampede
