// The interface on which a replication protocol is written. docs/library.md is its guide.
//
// A protocol is a state machine like the replica around it: it does no I/O, reads no clock and
// sees no key. It may assume crash faults alone, and two more things. A disk may be older than the
// replica that wrote it, and an earlier start of a replica may still be running. Terms and quorums
// below deal with both.
#pragma once

#include <memory>

#include "enclave/counters.h"
#include "enclave/protocols/log.h"
#include "enclave/protocols/timing.h"
#include "enclave/sealed_log/sealed_log.h"
#include "enclave/store/store.h"

namespace stampede {

// A time in which one set of incarnations extends one log. No two leaders have the same term.
using Term = ViewNumber;

// Each message is a struct with STAMPEDE_FIELDS and a `kType`, numbered from here.
constexpr uint8_t kFirstMessageType = 64;
// The protocols that are built in have the numbers in between.
constexpr uint8_t kFirstBuiltInType = 32;
constexpr size_t kMaxMessageBytes = 4 << 20;

// All that a protocol can do. No call here calls back into it.
class Runtime {
 public:
  virtual ~Runtime() = default;

  // --- The replicas. They are numbered from 0, alike everywhere, and never change.

  virtual size_t replicas() const = 0;
  virtual MemberIndex self() const = 0;
  MemberSet everyone() const { return static_cast<MemberSet>(bit(replicas()) - 1); }
  MemberSet others() const { return everyone() & ~bit(self()); }
  // The newest known incarnation of each. Messages go to those alone and come from those alone, and
  // a replica that learns of a newer start of itself stops.
  virtual const Table& incarnations() const = 0;
  // The order in which the control plane wants them, without those that it thinks have failed.
  virtual const std::vector<MemberIndex>& directed_lineup() = 0;
  // Whom the operator wants to lead. It is given once for each request.
  virtual std::optional<MemberIndex> take_wanted_leader() = 0;

  // --- Quorums, for F replicas that are down and M hosts that have lost state. A set counts only
  // if all of it has spoken in one term.

  virtual size_t max_crashed() const = 0;
  // Whether what `holders` have on disk can no longer be lost.
  virtual bool commits(MemberSet holders) const = 0;
  // Whether `heard` has a replica that still holds whatever was committed. It takes more replicas
  // if some are `suspicious`.
  virtual bool recalls(MemberSet heard, MemberSet suspicious) const = 0;

  // --- Messages. They are authentic and secret, and may be lost, reordered or repeated. Those of
  // one step share packets. One that is larger than a packet goes in fragments, and sending a
  // long one again unchanged fills the gaps.

  template <class Message>
  void send(MemberIndex to, const Message& message) {
    send_bytes(bit(to), encoded(message));
  }
  template <class Message>
  void send_to_each(MemberSet to, const Message& message) {
    if (to != 0) send_bytes(to, encoded(message));
  }
  // To all others: through the sequencer for those that it is seen to reach, and else one by one.
  // Send again with send(), which no sequencer can drop.
  template <class Message>
  void broadcast(const Message& message) {
    if (others() != 0) broadcast_bytes(encoded(message));
  }
  virtual size_t packet_bytes() const = 0;

  // --- Timers. The host sets the clock, so only progress may depend on it.

  virtual Micros now() const = 0;
  // Whether `time` has come. If it has not, step() is called when it does.
  virtual bool reached(Micros time) = 0;
  void wake_at(Micros time) {
    if (reached(time)) step_again();
  }
  virtual void step_again() = 0;
  // Timeouts that follow round trips. Tell it of those that the protocol measures.
  virtual Timing& timing() = 0;
  virtual const Tuning& tuning() const = 0;
  virtual uint64_t random_below(uint64_t bound) = 0;

  // --- Terms. Starting one fences all earlier terms, and gives every replica a log that holds all
  // that they committed. A new cluster is in its first term, which replica 0 leads. A replica that
  // restarts is in none until a new one names it.

  // Call it in every step for as long as this replica wants to lead. It asks who would support
  // that, which binds nobody, and only with a quorum ends the present term and asks for promises.
  // Unless `at_once`, it first gives replicas with better logs their chance. `lineup` is for the
  // protocol's own use, such as the order of a chain.
  virtual void campaign(bool at_once = false, const std::vector<MemberIndex>& lineup = {}) = 0;
  // The last term installed, and whether this replica still acts in it.
  virtual const Term& term() const = 0;
  virtual bool in_term() const = 0;
  // It has been offered `term`, and is still fetching its log.
  virtual bool is_joining(const Term& term) const = 0;
  virtual MemberIndex leader() const = 0;
  bool leads() const { return in_term() && leader() == self(); }
  virtual std::vector<MemberIndex> lineup() const = 0;
  virtual Slot term_start() const = 0;  // The end of the log that it began with.
  // The term leaves a replica out, which has restarted or promised a later one. Campaign again.
  virtual bool term_is_outdated() const = 0;
  // Whether to act on a message of `term`. The sender of an outdated one is told so.
  virtual bool is_current(MemberIndex from, const Term& term) = 0;

  // --- The log of a term. It only grows, and the protocol must give a slot one record everywhere.
  // Storing it, snapshots, state transfer, execution and at-most-once come with it.

  virtual const Log& log() const = 0;
  // Whether memory and disk have room for more. If not, drop the request: its client retries.
  virtual bool has_room() const = 0;
  virtual bool disk_works() const = 0;
  // Only in a term, and only a record that writes.
  virtual void append(ByteView record) = 0;
  // Appends the record once those before it are there, and before step().
  virtual void accept(Slot slot, ByteView record) = 0;
  // The log of `source` reaches `end`. Whatever accept() does not bring soon is fetched from it. If
  // that takes a snapshot, in_term() is false meanwhile, and the log then starts further on.
  virtual void follow(MemberIndex source, Slot end) = 0;
  // How much of the log is on disk. Nothing until the term itself is.
  virtual std::optional<Slot> stored() = 0;
  virtual Slot committed() const = 0;
  virtual Slot executed() const = 0;
  // For what a quorum has stored() in this term. Its entries are executed in order. Every replica
  // calls it, even with no new entry: the control plane waits for that before it retires a key.
  virtual void commit(const std::optional<Slot>& slot) = 0;
  // The most that a quorum has stored, where `stored_by(MemberIndex)` is what each has reported.
  template <class StoredBy>
  std::optional<Slot> stored_by_quorum(StoredBy stored_by) const {
    std::optional<Slot> most;
    for (const MemberIndex index : Each{everyone()}) {
      const std::optional<Slot> slot = stored_by(index);
      if (slot <= most) continue;
      MemberSet holders = 0;
      for (const MemberIndex other : Each{everyone()}) {
        if (stored_by(other) >= slot) holders |= bit(other);
      }
      if (commits(holders)) most = slot;
    }
    return most;
  }

  // --- Clients.

  // Where clients should send. A replica takes only the requests that its own route gives it, and
  // starts each term with none.
  virtual void route_clients(const std::optional<Route>& route) = 0;
  void route_to(MemberIndex writer, MemberIndex reader) {
    route_clients(Route{{}, incarnations()[writer].id, incarnations()[reader].id});
  }
  // For a replica that is the first to learn of each commit. Answers a request that does not write,
  // once a quorum has confirmed since this call that the term still stands.
  virtual void read_after_confirming(ByteView record) = 0;
  // Answers it once `slot` is executed, if the protocol knows that to be recent enough.
  virtual void read_at(Slot slot, ByteView record) = 0;

  // --- For a protocol with a store of its own, which does not follow the log. Change that only in
  // a term. The control plane's requests must still go through the log.

  virtual StateMachine& store() = 0;
  // Appends to the sealed log, and starts a sync. The next start gives `operation` to
  // store().apply(), after the last snapshot, which may hold its effect already.
  virtual Ticket persist(ByteView operation) = 0;
  virtual bool is_durable(Ticket ticket) const = 0;
  // The store may have lost state: this is not a cluster's first start, and has not recovered().
  virtual bool suspicious() const = 0;
  // The store has on disk all that was committed before this start.
  virtual void recovered() = 0;
  // What a limited client may do, as far as the log has been executed.
  virtual const Grant* grant_of(ClientId client) const = 0;
  // `results` has a 32-bit length and the bytes for each of the request's first so many operations.
  virtual void reply(const Record& request, ReplyStatus status, Bytes results = {}) = 0;
  // A record for the log that changes nothing.
  virtual Bytes empty_write() = 0;

  // A name for `first` followed by `second` that no client can give to other bytes.
  static Digest digest(ByteView first, ByteView second);
  virtual void count(Counter counter, uint64_t times = 1) = 0;

 private:
  virtual void send_bytes(MemberSet to, ByteView message) = 0;
  virtual void broadcast_bytes(ByteView message) = 0;

  template <class Message>
  ByteView encoded(const Message& message) {
    static_assert(Message::kType >= kFirstBuiltInType);
    scratch_.clear();
    Writer{scratch_}(static_cast<uint8_t>(Message::kType), message);
    return scratch_;
  }

  Bytes scratch_;
};

// The handlers. Each does bounded work, and the views that it is given last only for the call.
class Protocol {
 public:
  virtual ~Protocol() = default;

  // A new term is installed. Nothing else is called before the first but step() and the status.
  virtual void on_term() = 0;
  // A client's request, or the service's own, parsed and as it goes into a log.
  virtual void on_request(const Record& request, ByteView record) = 0;
  // Reads one message, of any term. False if it is malformed. ProtocolOf has this.
  virtual bool on_message(MemberIndex from, Reader& messages) = 0;
  // After each batch of packets and disk completions, and when a timer is due.
  virtual void step() = 0;
  // A client says that it gets no answers. It may be lying.
  virtual void on_complaint() {}

  // Whether it would leave its term for one that `candidate` leads. Safety does not depend on it.
  virtual bool supports(MemberIndex candidate) = 0;
  // Whether this replica answers the client of an entry, as it executes it.
  virtual bool answers(Slot slot) = 0;

  // For `status`, within a term: one replica says that the cluster serves, and any what is wrong.
  virtual bool serving() const = 0;
  virtual std::string problem() const { return {}; }

  // With a store of its own: a backup wants it to hold all that is committed by now.
  virtual void gather() {}
  virtual bool gathered() const { return true; }
};

// Hands each message of a MessageSet to `Self::on(MemberIndex from, const Message&)`.
template <class Self, class Messages>
class ProtocolOf : public Protocol {
 public:
  bool on_message(MemberIndex from, Reader& messages) final {
    return Messages::dispatch_one(
        messages, [&](const auto& message) { static_cast<Self*>(this)->on(from, message); });
  }
};

// A protocol under the name that `--protocol` takes.
struct ProtocolKind {
  std::string_view name;
  std::unique_ptr<Protocol> (*make)(Runtime& runtime) = nullptr;
  // Null unless it has a store of its own.
  std::unique_ptr<StateMachine> (*make_store)(const StoreSettings&, HostMemory&, Random&) = nullptr;
  bool has_leader = true;  // If not, `status` names the replica that is serving().
};

template <class Self>
ProtocolKind protocol_kind(std::string_view name) {
  return {name, [](Runtime& runtime) -> std::unique_ptr<Protocol> {
            return std::make_unique<Self>(runtime);
          }};
}

}  // namespace stampede
