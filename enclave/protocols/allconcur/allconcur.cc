#include "enclave/protocols/allconcur/allconcur.h"

#include "enclave/protocols/allconcur/overlay.h"

namespace stampede::allconcur {
namespace {

constexpr size_t kPacketsPerBatch = 48;

class AllConcur final : public ProtocolOf<AllConcur, Messages> {
 public:
  explicit AllConcur(Runtime& runtime)
      : runtime_(runtime),
        self_(runtime.self()),
        overlay_(runtime.replicas(), runtime.max_crashed()) {}

  void on_term() override {
    rows_.assign(runtime_.replicas(), {});
    own() = {{}, 0, 1, runtime_.term_start(), runtime_.everyone()};
    told_ = {};
    now_ = next_ = {};
    writes_.clear();
    reads_.clear();
    own_slots_.clear();
    established_ = false;
    began_at_ = idle_since_ = runtime_.now();
    unsettled_since_ = 0;
  }

  void on_request(const Record& request, ByteView record) override {
    std::deque<Bytes>& queue = request.request.writes() ? writes_ : reads_;
    if (queue.size() >= runtime_.tuning().window_slots) {
      return runtime_.count(Counter::rejected_overload);
    }
    queue.push_back(record.copy());
  }

  bool answers(Slot slot) override {
    while (!own_slots_.empty() && own_slots_.front() < slot) own_slots_.pop_front();
    return !own_slots_.empty() && own_slots_.front() == slot;
  }

  void on(MemberIndex from, const Batch& batch) {
    if (!runtime_.is_current(from, batch.term) || !is_member()) return;
    const bool current = batch.round == own().round;
    if (current ? (own().suspects & bit(from)) != 0 : batch.round != own().round + 1) return;
    Round& round = current ? now_ : next_;
    if (batch.origin >= rows_.size() || (round.held & bit(batch.origin)) != 0) return;
    round.held |= bit(batch.origin);
    round.batches[batch.origin] = batch.records.copy();
    runtime_.send_to_each(successors() & ~bit(from) & ~bit(batch.origin), batch);
  }

  void on(MemberIndex from, const News& news) {
    if (!runtime_.is_current(from, news.term) || news.rows.size() != rows_.size()) return;
    heard_at_[from] = runtime_.now();
    runtime_.timing().measured(from, news.echo, runtime_.now());
    if (news.asked_at != 0) asked_at_[from] = news.asked_at;
    for (const MemberIndex index : Each{runtime_.others()}) {
      if (news.rows[index].serial <= rows_[index].serial) continue;
      rows_[index] = news.rows[index];
      // Without suspicion, a row needs passing on only to those that its author does not reach.
      const MemberSet unreached = overlay_.successors(self_) & ~overlay_.successors(index);
      pass_on_ = pass_on_ || (unreached & ~bit(index)) != 0 || rows_[index].suspects != 0;
    }
    if (rows_[from].end > runtime_.log().end()) runtime_.follow(from, rows_[from].end);
  }

  bool supports(MemberIndex candidate) override {
    if (runtime_.term_is_outdated() || !is_member() || stalled()) return true;
    // One that was dropped comes back, but not so often that it could hold up the rest.
    return (own().members & bit(candidate)) == 0 && runtime_.now() >= began_at_ + stall();
  }

  void step() override {
    if (!runtime_.in_term()) return runtime_.campaign();
    catch_up();
    const bool works = runtime_.disk_works();
    runtime_.route_clients(is_member() && works ? std::optional(Route{}) : std::nullopt);
    // One whose disk has failed falls silent, and is dropped.
    if (!works) return;
    if (is_member()) play_round();
    own().end = runtime_.log().end();
    own().stored = runtime_.stored();
    const auto stored_by = [this](MemberIndex index) { return rows_[index].stored; };
    if (const std::optional<Slot> slot = runtime_.stored_by_quorum(stored_by)) {
      established_ = true;
      runtime_.commit(*slot);
    }
    tell();
    if (runtime_.term_is_outdated() || stalled() || is_ready_to_return()) runtime_.campaign();
  }

  // The lowest member speaks for the cluster.
  bool serving() const override {
    return established_ && !stalled() && *Each{own().members} == self_;
  }

  std::string problem() const override {
    if (!is_member()) return "the others have dropped it: it follows the log until it is back";
    return stalled() ? "no quorum decides the round" : "";
  }

 private:
  struct Round {
    MemberSet held = 0;
    std::array<Bytes, kMaxReplicas> batches;
    Micros opened_at = 0;     // When its own batch left, or 0.
    std::deque<Bytes> reads;  // Those that came before that.
  };

  Row& own() { return rows_[self_]; }
  const Row& own() const { return rows_[self_]; }
  bool is_member() const { return (own().members & bit(self_)) != 0; }
  MemberSet successors() const { return overlay_.successors(self_) & own().members; }
  Micros stall() const { return runtime_.timing().stall(); }
  bool stalled() const { return now_.opened_at != 0 && runtime_.now() >= now_.opened_at + stall(); }

  const Row& foremost() const {
    return *std::max_element(rows_.begin(), rows_.end(),
                             [](const Row& a, const Row& b) { return a.round < b.round; });
  }

  bool is_ready_to_return() {
    return !is_member() && runtime_.log().end() + runtime_.tuning().window_slots >= own().base &&
           runtime_.reached(began_at_ + stall());
  }

  // --- One round.

  void play_round() {
    if (now_.opened_at == 0 && is_wanted()) open();
    own().held = now_.held;
    if (now_.opened_at == 0) return;
    runtime_.reached(now_.opened_at + stall());
    const MemberSet missing = own().members & ~now_.held;
    if (missing != 0) detect_failures(missing);
    if (own().vote == 0 && are_lost(missing)) own().vote = own().members & now_.held;
    for (const Row& row : rows_) {
      if (row.round != own().round || row.vote == 0 || !runtime_.commits(voters_for(row.vote))) {
        continue;
      }
      decide(MemberSet{row.vote});
      return;
    }
  }

  // An idle cluster runs a round now and then, which finds its failures.
  bool is_wanted() {
    const auto has_begun = [this](const Row& row) {
      return row.round > own().round || (row.round == own().round && row.held != 0);
    };
    return (!writes_.empty() && runtime_.has_room()) || !reads_.empty() || now_.held != 0 ||
           std::any_of(rows_.begin(), rows_.end(), has_begun) ||
           runtime_.reached(idle_since_ + runtime_.tuning().idle_heartbeat_us);
  }

  void open() {
    Bytes& records = now_.batches[self_];
    const size_t enough = runtime_.has_room() ? kPacketsPerBatch * runtime_.packet_bytes() : 0;
    for (; !writes_.empty() && records.size() < enough; writes_.pop_front()) {
      Writer{records}(writes_.front());
    }
    now_.reads.swap(reads_);
    now_.held |= bit(self_);
    now_.opened_at = runtime_.now();
    send_batch(successors(), self_);
  }

  void send_batch(MemberSet to, MemberIndex origin) {
    runtime_.send_to_each(to, Batch{runtime_.term(), own().round, static_cast<uint8_t>(origin),
                                    now_.batches[origin]});
  }

  // A predecessor has failed if it is silent, or talks and still does not do its part.
  void detect_failures(MemberSet missing) {
    const MemberSet watched = overlay_.predecessors(self_) & own().members & ~own().suspects;
    for (const MemberIndex index : Each{watched}) {
      const Micros quiet_since = std::max(heard_at_[index], now_.opened_at);
      if (runtime_.reached(quiet_since + runtime_.timing().timeout(index)) ||
          ((missing & bit(index)) != 0 && runtime_.reached(now_.opened_at + stall() / 2))) {
        own().suspects |= bit(index);
        runtime_.count(Counter::failures_notified);
      }
    }
  }

  // Early termination: whether only replicas that have failed can have these batches.
  bool are_lost(MemberSet missing) const {
    std::array<MemberSet, kMaxPlaces> reporters{};
    MemberSet holders = missing;
    MemberSet failed = 0;
    for (const MemberIndex index : Each{own().members}) {
      const Row& row = rows_[index];
      if (row.round != own().round) continue;
      if ((row.held & missing) != 0) holders |= bit(index);
      for (const MemberIndex suspect : Each{row.suspects}) reporters[suspect] |= bit(index);
      failed |= row.suspects;
    }
    // It knows that it has not failed itself, so one hasty member cannot make all others give up.
    return (overlay_.track(holders, own().members, reporters) & (~failed | bit(self_))) == 0;
  }

  MemberSet voters_for(MemberSet set) const {
    MemberSet voters = 0;
    for (const MemberIndex index : Each{own().members}) {
      if (rows_[index].round == own().round && rows_[index].vote == set) voters |= bit(index);
    }
    return voters;
  }

  // False if it lacks one of the batches, or room for them.
  bool decide(MemberSet set) {
    const auto has_records = [&] {
      return std::any_of(now_.batches.begin(), now_.batches.end(),
                         [](const Bytes& records) { return !records.empty(); });
    };
    if ((set & ~now_.held) != 0 || (!runtime_.has_room() && has_records())) return false;
    Slot slot = own().base;
    for (const MemberIndex origin : Each{set}) {
      Reader read(now_.batches[origin]);
      for (ByteView record; read.remaining() > 0 && read(record);) {
        // It may have fetched them from one that decided earlier.
        if (++slot > runtime_.log().end()) runtime_.append(record);
        if (origin == self_) own_slots_.push_back(slot);
      }
    }
    runtime_.count(Counter::rounds_decided);
    enter(own().round + 1, slot, set);
    return true;
  }

  // A replica that is in a later round shows how this one was decided.
  void catch_up() {
    const Row ahead = foremost();
    if (ahead.round <= own().round) return;
    if (is_member() && ahead.round == own().round + 1 && decide(ahead.members)) return;
    if ((ahead.members & bit(self_)) == 0 || runtime_.log().end() >= ahead.base) {
      enter(ahead.round, ahead.base, ahead.members);
    }
  }

  void enter(uint64_t round, Slot base, MemberSet members) {
    if (is_member()) runtime_.count(Counter::members_dropped, count(own().members & ~members));
    const Slot before = own().base;
    const bool is_next = round == own().round + 1;
    own() = {{}, own().serial, round, base, members};
    if (is_member()) {
      // A quorum voted for its batch after these came, in this term. So whatever was acknowledged
      // before they came is in an earlier round.
      for (const Bytes& record : now_.reads) runtime_.read_at(before, record);
    } else {
      writes_.clear();
      reads_.clear();
    }
    std::swap(now_, next_);
    clear(next_);
    if (!is_next || !is_member()) clear(now_);
    idle_since_ = runtime_.now();
    unsettled_since_ = 0;
    runtime_.step_again();
  }

  static void clear(Round& round) {
    round.held = 0;
    round.opened_at = 0;
    round.reads.clear();
    for (Bytes& records : round.batches) records.clear();
  }

  // --- News.

  bool is_settled() const {
    return now_.opened_at == 0 && established_ && runtime_.committed() == runtime_.log().end();
  }

  void tell() {
    const bool changed = own() != told_;
    if (changed) {
      ++own().serial;
      told_ = own();
    }
    const bool again = is_time_to_repeat();
    if (changed || again || pass_on_) {
      runtime_.send_to_each(overlay_.successors(self_),
                            News{runtime_.term(), rows_, again ? runtime_.now() : 0});
    }
    pass_on_ = false;
    for (const MemberIndex index : Each{runtime_.others()}) {
      const Micros echo = std::exchange(asked_at_[index], 0);
      if (echo != 0) runtime_.send(index, News{runtime_.term(), rows_, 0, echo});
    }
    if (again) repeat_batches();
  }

  // Its successors take silence for failure, so it repeats itself at least once a heartbeat.
  bool is_time_to_repeat() {
    if (is_settled()) {
      unsettled_since_ = 0;
      return false;
    }
    const Micros now = runtime_.now();
    if (unsettled_since_ == 0) unsettled_since_ = repeated_at_ = now;
    const Micros wait = std::min(runtime_.timing().retry_after(now - unsettled_since_),
                                 runtime_.timing().timeout() / 4);
    if (!runtime_.reached(repeated_at_ + wait)) return false;
    repeated_at_ = now;
    runtime_.wake_at(now + wait);
    return true;
  }

  void repeat_batches() {
    for (const MemberIndex to : Each{successors()}) {
      const Row& row = rows_[to];
      if (row.round > own().round) continue;
      const unsigned lacking = now_.held & ~bit(to) & ~(row.round == own().round ? row.held : 0);
      for (const MemberIndex origin : Each{lacking}) send_batch(bit(to), origin);
    }
  }

  Runtime& runtime_;
  const MemberIndex self_;
  const Overlay overlay_;

  std::vector<Row> rows_;  // By replica.
  Round now_;
  Round next_;                // A member may be one round ahead.
  std::deque<Bytes> writes_;  // For its next batch.
  std::deque<Bytes> reads_;
  std::deque<Slot> own_slots_;  // Whose clients it has yet to answer.
  bool established_ = false;
  Micros began_at_ = 0;
  Micros idle_since_ = 0;

  Row told_;
  bool pass_on_ = false;
  Micros unsettled_since_ = 0;
  Micros repeated_at_ = 0;
  std::array<Micros, kMaxReplicas> heard_at_{};
  std::array<Micros, kMaxReplicas> asked_at_{};
};

}  // namespace

ProtocolKind kind() {
  ProtocolKind made = protocol_kind<AllConcur>("allconcur");
  made.has_leader = false;
  return made;
}

}  // namespace stampede::allconcur
