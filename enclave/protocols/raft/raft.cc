#include "enclave/protocols/raft/raft.h"

namespace stampede::raft {

void Raft::on_term() {
  followers_ = {};
  acknowledged_.reset();
  successor_ = 0;
  commit_ = {};
  healthy_ = true;
  busy_at_ = stored_at_ = runtime_.now();
  // The replicas of a new cluster do not start at the same instant.
  trust_for(runtime_.term().round == 1 ? timing().stall() : 2 * timing().timeout());
  runtime_.route_to(runtime_.leader(), runtime_.leader());
}

void Raft::step() {
  if (!runtime_.in_term()) return runtime_.campaign();
  return runtime_.leads() ? lead() : follow();
}

// For the pre-vote and the vote alike. Nobody but the leader itself, or the one that it hands over
// to, can end a term that works.
bool Raft::supports(MemberIndex candidate) {
  if (candidate == runtime_.leader() || successor_ == bit(candidate)) return true;
  return runtime_.leads() ? !healthy_ : suspects_leader();
}

// --- The follower.

// Followers stand for election at different times, so that as a rule one wins at once.
void Raft::trust_for(Micros time) {
  trusted_until_ = runtime_.now() + time;
  election_at_ = trusted_until_ + timing().timeout() * runtime_.self() / (4 * runtime_.replicas());
}

bool Raft::suspects_leader() const {
  return runtime_.now() >= trusted_until_ ||
         runtime_.incarnations()[runtime_.leader()].incarnation != runtime_.term().incarnation;
}

void Raft::acknowledge(Micros echo, bool impatient) {
  acknowledged_ = runtime_.stored();
  runtime_.send(runtime_.leader(), Appended{runtime_.term(), acknowledged_, echo, impatient});
}

void Raft::on(MemberIndex from, const Append& append) {
  if (runtime_.is_current(from, append.term)) runtime_.accept(append.slot, append.record);
}

void Raft::on(MemberIndex from, const Heartbeat& beat) {
  // A leader that needs this replica for its quorum must not give up on it meanwhile.
  if (runtime_.is_joining(beat.term)) {
    trust_for(beat.next_within_us + timing().timeout());
    return runtime_.send(from, Appended{beat.term, std::nullopt, beat.sent_at});
  }
  if (!runtime_.is_current(from, beat.term)) return;
  timing().told(beat.round_trip_us);
  if (beat.healthy) trust_for(beat.next_within_us + timing().timeout());
  commit_ = std::max(commit_, beat.commit);
  successor_ = beat.successor;
  runtime_.follow(from, beat.end);
  acknowledge(beat.sent_at, false);
}

// An idle leader promises its next heartbeat only far ahead. A complaint cuts that short.
void Raft::on_complaint() {
  if (runtime_.leads()) return;
  const Micros soon = runtime_.tuning().heartbeat_us + timing().timeout();
  if (runtime_.now() + soon >= trusted_until_) return;
  trust_for(soon);
  acknowledge(0, true);
}

void Raft::follow() {
  runtime_.commit(commit_);
  if (runtime_.stored() != acknowledged_) acknowledge(0, false);
  if (successor_ == bit(runtime_.self())) return runtime_.campaign(true);
  if (runtime_.reached(election_at_)) runtime_.campaign();
}

// --- The leader.

void Raft::on_request(const Record& request, ByteView record) {
  busy_at_ = runtime_.now();
  return request.request.writes() ? propose(record) : runtime_.read_after_confirming(record);
}

void Raft::propose(ByteView record) {
  if (!runtime_.has_room()) return runtime_.count(Counter::rejected_overload);
  if (followers_[runtime_.self()].match == runtime_.log().end()) stored_at_ = runtime_.now();
  runtime_.append(record);
  runtime_.broadcast(Append{runtime_.term(), runtime_.log().end(), record});
}

void Raft::on(MemberIndex from, const Appended& appended) {
  if (!runtime_.is_current(from, appended.term) || !runtime_.leads()) return;
  Follower& follower = followers_[from];
  timing().measured(from, appended.echo, runtime_.now());
  follower.match = std::max(follower.match, appended.stored);
  follower.unanswered_since = 0;
  if (appended.impatient) follower.sent_at = 0;
}

bool Raft::answering(MemberIndex index) {
  const Micros since = followers_[index].unanswered_since;
  return since == 0 || !runtime_.reached(since + timing().timeout(index));
}

// A slow disk is a reason to step down only if the others' disks have carried on.
bool Raft::holds_up_the_others() {
  return followers_[runtime_.self()].match < runtime_.committed() && commit_ &&
         runtime_.reached(stored_at_ + timing().stall());
}

void Raft::tell_all() {
  for (Follower& follower : followers_) follower.sent_at = 0;
}

// It serves on until its successor asks for promises.
void Raft::hand_over() {
  if (successor_ != 0 && runtime_.reached(hand_over_until_)) successor_ = 0;
  const std::optional<MemberIndex> wanted = runtime_.take_wanted_leader();
  if (!wanted || wanted == runtime_.self()) return;
  successor_ = bit(*wanted);
  hand_over_until_ = runtime_.now() + timing().stall();
  runtime_.count(Counter::handovers);
  tell_all();
}

void Raft::lead() {
  const std::optional<Slot> stored = runtime_.stored();
  if (std::exchange(followers_[runtime_.self()].match, stored) != stored) {
    stored_at_ = runtime_.now();
  }
  const auto match_of = [this](MemberIndex index) { return followers_[index].match; };
  commit_ = runtime_.stored_by_quorum(match_of);
  runtime_.commit(commit_);
  if (commit_) hand_over();
  MemberSet heard = 0;
  for (const MemberIndex index : Each{runtime_.everyone()}) {
    if (answering(index)) heard |= bit(index);
  }
  const bool healthy = runtime_.commits(heard) && runtime_.disk_works() && !holds_up_the_others();
  if (!std::exchange(healthy_, healthy) && healthy) tell_all();
  for (const MemberIndex index : Each{runtime_.others()}) send_heartbeat(index);
  if (runtime_.term_is_outdated()) runtime_.campaign(true);
}

// It also brings the commit index, and shows a follower the entries that it has missed.
void Raft::send_heartbeat(MemberIndex to) {
  Follower& follower = followers_[to];
  const Tuning& tuning = runtime_.tuning();
  const Micros now = runtime_.now();
  const bool busy = now < busy_at_ + 2 * tuning.idle_heartbeat_us;
  const Micros period = busy ? tuning.heartbeat_us : tuning.idle_heartbeat_us;
  const Slot end = runtime_.log().end();
  Micros wait = std::min(period, follower.promised_us);
  if (answering(to)) {
    if (follower.unanswered_since != 0) wait = std::min(wait, tuning.heartbeat_us);
    if (follower.sent_end != end || follower.sent_commit != commit_) {
      wait = std::min(wait, tuning.lazy_sync_us);
    }
  }
  if (!runtime_.reached(follower.sent_at + wait)) return;
  runtime_.send(
      to, Heartbeat{runtime_.term(), end, commit_, healthy_, now, static_cast<uint32_t>(period),
                    static_cast<uint32_t>(timing().round_trip(to)), successor_});
  const Micros since = follower.unanswered_since != 0 ? follower.unanswered_since : now;
  follower = {follower.match, now, period, since, end, commit_};
  runtime_.wake_at(now + (answering(to) ? tuning.heartbeat_us : period));
}

}  // namespace stampede::raft
