#include "enclave/protocols/runtime/runtime.h"

#include "enclave/protocols/common/listeners.h"
#include "enclave/protocols/common/timeouts.h"
#include "enclave/protocols/runtime/answers.h"
#include "enclave/protocols/runtime/broadcaster.h"
#include "enclave/protocols/runtime/fragments.h"
#include "enclave/protocols/runtime/log_feed.h"
#include "enclave/protocols/runtime/reads.h"
#include "enclave/protocols/runtime/terms.h"

namespace stampede {
namespace {

// Joins the parts in this directory: to the replica it is a Driver, and to the protocol a Runtime.
class ProtocolRunner final : public Driver, private Runtime, private Terms {
 public:
  ProtocolRunner(Core& shared, Random& random, const ProtocolKind& kind)
      : Driver(shared), Terms(shared), random_(random), has_leader_(kind.has_leader) {
    if (kind.make_store != nullptr) {
      core.in_transfers = WithMachine::kNo;
      core.own_state_suspicious = true;
    }
    protocol_ = kind.make(*this);
  }

 private:
  // What lasts for as long as the replica acts in one term.
  struct Duties {
    explicit Duties(Core& core) : reads(core), listeners(core), timeouts(core) {}

    Reads reads;
    Listeners listeners;
    Timeouts timeouts;
    Slot timeouts_end{};  // The log's end after the last of them.
  };

  // --- As a Driver.

  const ViewChange& views() const override { return *this; }
  bool acts() const override { return in_view && core.route; }
  void gather() override { protocol_->gather(); }
  bool gathered() const override { return protocol_->gathered(); }

  void start() override {
    // A founder has never acknowledged anything, so it has nothing to have lost.
    if (core.config.first_view && install_first_view(*core.config.first_view)) recovered();
  }

  void describe(ReplicaStatus& status) const override {
    if (!in_view) return;
    status.serving = protocol_->serving();
    status.role = (has_leader_ ? leads() : status.serving) ? Role::kLeader : Role::kFollower;
    status.problem = protocol_->problem();
  }

  void step() override {
    before_protocol();
    if (in_view) {
      feed_.append_waiting();
      submit_timeouts();
    }
    protocol_->step();
    if (in_view) serve();
    answers_.step();
    after_protocol();
  }

  void serve() {
    if (std::exchange(route_is_news_, false) && core.route) core.announce_view();
    const bool had_room = has_room();
    core.execute_to(core.commit, [this](Slot slot, Answer answer) {
      if (protocol_->answers(slot)) answers_.to_write(slot, std::move(answer));
    });
    duties_->reads.step([this](ByteView record) { answers_.to_read(record); });
    duties_->listeners.step();
    if (takes(true)) duties_->timeouts.set_timer(duties_->timeouts_end);
    feed_.ask_for_missing();
    if (feed_.could_append() || (!had_room && has_room())) core.clock.wake_now();
  }

  void submit_timeouts() {
    const std::optional<Bytes> bytes = duties_->timeouts.step();
    Record record;
    if (!bytes || !takes(true) || !decode(*bytes, record)) return;
    protocol_->on_request(record, *bytes);
    duties_->timeouts_end = core.log.end();
  }

  // --- Clients.

  bool takes(bool writes) const {
    if (!in_view || !core.route) return false;
    const std::optional<ReplicaId>& taker = writes ? core.route->writer : core.route->reader;
    return !taker || taker == core.self.id;
  }

  void on_stamped(const Stamped& /*packet*/) override {}

  void on_direct_request(ByteView bytes) override {
    Record record;
    if (!decode(bytes, record)) return;
    if (takes(record.request.writes())) return protocol_->on_request(record, bytes);
    tell_view({record.caller, record.request.reply_address});
  }

  void on_complaint() override {
    if (in_view) protocol_->on_complaint();
  }
  void on_fetch(const Caller& caller, const Fetch& fetch) override {
    answers_.on_fetch(caller, fetch);
  }
  void on_await(const Caller& caller, const AwaitWrite& await) override {
    if (takes(true)) duties_->listeners.add(caller, await);
  }

  // --- Replicas.

  void on_peer_messages(MemberIndex from, ByteView messages) override {
    const auto take = [&](const auto& message) { on(from, message); };
    for (Reader reader(messages); reader.remaining() > 0;) {
      const bool parsed = RuntimeMessages::has_next(reader)
                              ? RuntimeMessages::dispatch_one(reader, take)
                              : protocol_->on_message(from, reader);
      if (!parsed) return core.counters.add(Counter::rejected_malformed);
    }
  }

  using Terms::on;
  void on(MemberIndex from, const Beacon& beacon) { broadcaster_.on(from, beacon); }
  void on(MemberIndex from, const BeaconSeen& seen) { broadcaster_.on(from, seen); }

  void on(MemberIndex from, const Fragment& fragment) {
    const std::optional<Bytes> message = fragments_.add(from, fragment);
    if (!message) return;
    Reader reader(*message);
    if (!protocol_->on_message(from, reader)) core.counters.add(Counter::rejected_malformed);
  }
  void on(MemberIndex from, const Entry& entry) {
    if (CatchUp* part = catch_up_from(entry.view, from)) return part->on_entry(entry);
    if (acts_in(entry.view)) feed_.accept(entry.slot, entry.record);
  }
  void on(MemberIndex from, const Confirm& confirm) {
    if (!is_current(from, confirm.view)) return;
    core.send(from, Confirmed{confirm.view, confirm.round, confirm.sent_at});
  }
  void on(MemberIndex from, const Confirmed& confirmed) {
    if (acts_in(confirmed.view)) duties_->reads.on(from, confirmed);
  }
  void on(MemberIndex from, const TimeoutQuery& query) {
    if (acts_in(query.view)) core.send(from, vote_on_timeouts(core, query));
  }
  void on(MemberIndex from, const TimeoutVote& vote) {
    if (acts_in(vote.view)) duties_->timeouts.on_vote(from, vote);
  }

  // --- As Terms.

  void begin_term(bool is_new) override {
    feed_.restart();
    if (!is_new) return;
    duties_ = std::make_unique<Duties>(core);
    core.route.reset();
    protocol_->on_term();
  }
  void end_parts() override {}
  bool would_leave_for(MemberIndex other) override { return protocol_->supports(other); }

  // --- As the protocol's Runtime.

  size_t replicas() const override { return core.known.table().size(); }
  MemberIndex self() const override { return core.index; }
  const Table& incarnations() const override { return core.known.table(); }

  void find_places(const std::vector<ReplicaId>& ids, std::vector<MemberIndex>& places) const {
    places.clear();
    for (const ReplicaId id : ids) places.push_back(core.known.index_of(id).value_or(0));
  }
  const std::vector<MemberIndex>& directed_lineup() override {
    const std::vector<ReplicaId>& given = core.directive.lineup;
    find_places(given.empty() ? core.directive.roster.ids : given, directed_);
    return directed_;
  }
  std::optional<MemberIndex> take_wanted_leader() override {
    const Directive& directive = core.directive;
    if (!directive.leader || core.wish_heeded == directive.serial) return std::nullopt;
    core.wish_heeded = directive.serial;
    return core.known.index_of(*directive.leader);
  }

  size_t max_crashed() const override { return core.directive.roster.max_crashed; }
  bool commits(MemberSet holders) const override { return core.voting.commits(holders); }
  bool recalls(MemberSet heard, MemberSet doubted) const override {
    return core.voting.elects(heard, doubted);
  }

  template <class Send>
  void in_packets(ByteView message, Send send) {
    if (fragments_.fits(message)) return send(message);
    core.counters.add(Counter::messages_fragmented);
    fragments_.cut(message, send);
  }
  void send_bytes(MemberSet to, ByteView message) override {
    STAMPEDE_CHECK((to & ~others()) == 0);
    in_packets(message, [&](ByteView part) {
      for (const MemberIndex index : Each{to}) core.shield.to_peer(index).add_fields(Rest{part});
    });
  }
  void broadcast_bytes(ByteView message) override {
    in_packets(message, [this](ByteView part) { broadcaster_.send(part); });
  }
  size_t packet_bytes() const override { return core.config.cluster.packet_bytes; }

  Micros now() const override { return core.now(); }
  bool reached(Micros time) override { return core.clock.reached(time); }
  void step_again() override { core.clock.wake_now(); }
  Timing& timing() override { return core.timing; }
  const Tuning& tuning() const override { return core.tuning; }
  uint64_t random_below(uint64_t bound) override {
    return bound == 0 ? 0 : random_.draw<uint64_t>() % bound;
  }

  void campaign(bool at_once, const std::vector<MemberIndex>& order) override {
    want(at_once, order);
  }
  const Term& term() const override { return core.view.number; }
  bool in_term() const override { return in_view; }
  bool is_joining(const Term& number) const override {
    return joining() && number == core.promised;
  }
  MemberIndex leader() const override { return leader_index(); }
  std::vector<MemberIndex> lineup() const override {
    std::vector<MemberIndex> places;
    find_places(core.view.fast_set, places);
    return places;
  }
  Slot term_start() const override { return core.view.start.slot; }
  bool term_is_outdated() const override { return outdated(); }
  bool is_current(MemberIndex from, const Term& number) override {
    if (number < core.promised) core.send(from, core.standing());
    return acts_in(number);
  }

  const Log& log() const override { return core.log; }
  bool has_room() const override { return core.has_room(true); }
  bool disk_works() const override { return !core.journal.failing(); }
  void append(ByteView record) override {
    STAMPEDE_CHECK(in_view && Log::writes(record) &&
                   record.size() <= max_record_bytes(packet_bytes()));
    feed_.append(record);
  }
  void accept(Slot slot, ByteView record) override {
    if (in_view) feed_.accept(slot, record);
  }
  void follow(MemberIndex source, Slot end) override { feed_.follow(source, end); }
  std::optional<Slot> stored() override {
    return in_view ? core.journal.acknowledgeable() : std::nullopt;
  }
  Slot committed() const override { return core.commit; }
  Slot executed() const override { return core.service->executed(); }
  void commit(const std::optional<Slot>& slot) override {
    if (!in_view || !slot) return;
    core.note_established();
    core.commit_to(*slot);
  }

  void route_clients(const std::optional<Route>& route) override {
    if (std::exchange(core.route, route) != route) route_is_news_ = true;
  }
  void read_after_confirming(ByteView record) override {
    if (in_view) duties_->reads.after_confirming(record);
  }
  void read_at(Slot slot, ByteView record) override {
    if (in_view) duties_->reads.at(slot, record);
  }

  StateMachine& store() override { return core.service->machine(); }
  Ticket persist(ByteView operation) override {
    STAMPEDE_CHECK(in_view && core.in_transfers == WithMachine::kNo);
    return core.journal.applied_own(operation);
  }
  bool is_durable(Ticket ticket) const override { return core.journal.is_durable(ticket); }
  bool suspicious() const override { return core.own_state_suspicious; }
  void recovered() override { core.own_state_suspicious = false; }
  const Grant* grant_of(ClientId client) const override {
    return core.service->governance().grant_of(client);
  }
  void reply(const Record& request, ReplyStatus status, Bytes results) override {
    answers_.give(request, {status, std::make_shared<const Bytes>(std::move(results))});
  }
  Bytes empty_write() override { return core.own_record(ClientMessage::kTimeouts); }

  void count(Counter counter, uint64_t times) override { core.counters.add(counter, times); }

  Random& random_;
  const bool has_leader_;
  Broadcaster broadcaster_{core};
  Fragments fragments_{packet_bytes(), core.self.incarnation, random_.draw<uint64_t>()};
  LogFeed feed_{core};
  Answers answers_{core};
  std::unique_ptr<Duties> duties_;  // Of the last term. Used only while it acts in that.
  bool route_is_news_ = false;
  std::vector<MemberIndex> directed_;
  std::unique_ptr<Protocol> protocol_;
};

}  // namespace

Digest Runtime::digest(ByteView first, ByteView second) { return sha256(first, second); }

std::unique_ptr<Driver> make_runtime(Core& core, Random& random, const ProtocolKind& kind) {
  return std::make_unique<ProtocolRunner>(core, random, kind);
}

}  // namespace stampede
