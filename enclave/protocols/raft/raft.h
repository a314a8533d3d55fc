// Raft, with pre-vote, pipelined batches and read-index reads.
//
// Where this departs from the paper, it is for disks that can be rolled back:
//
// - A term names its leader and the incarnation of every replica, so a voter that has forgotten
//   its vote cannot make two leaders of one term, and a replica that restarts needs a new term.
// - The candidate with the best log stands first, but any that is elected fetches that log. After
//   restarts an election needs more voters, and their best log may be on a disk that has failed.
// - A follower repairs its log at once, up to where the term starts, and stores the term with it.
//   That stands for the leader's no-op. So the term of a log's last entry is the term installed,
//   and within a term an entry's slot is all that the consistency check needs.
#pragma once

#include "enclave/protocols/protocol.h"

namespace stampede::raft {

enum Type : uint8_t { kAppend = kFirstBuiltInType, kHeartbeat, kAppended };

// A packet holds as many as fit, and none waits for the one before it to be answered.
struct Append {
  static constexpr auto kType = kAppend;
  Term term;
  Slot slot{};
  ByteView record;
  STAMPEDE_FIELDS(term, slot, record)
};

struct Heartbeat {
  static constexpr auto kType = kHeartbeat;
  Term term;
  Slot end{};
  std::optional<Slot> commit;  // Nothing until a quorum has stored the term.
  bool healthy = false;        // The leader hears a quorum, and its disk works.
  Micros sent_at = 0;
  uint32_t next_within_us = 0;
  uint32_t round_trip_us = 0;
  MemberSet successor = 0;  // The leader asks that this one take over.
  STAMPEDE_FIELDS(term, end, commit, healthy, sent_at, next_within_us, round_trip_us, successor)
};

struct Appended {
  static constexpr auto kType = kAppended;
  Term term;
  std::optional<Slot> stored;
  Micros echo = 0;         // The `sent_at` of the heartbeat that this answers, or 0.
  bool impatient = false;  // A client has complained: send a heartbeat now.
  STAMPEDE_FIELDS(term, stored, echo, impatient)
};

using Messages = MessageSet<Append, Heartbeat, Appended>;

class Raft final : public ProtocolOf<Raft, Messages> {
 public:
  explicit Raft(Runtime& runtime) : runtime_(runtime) {}

  void on_term() override;
  void on_request(const Record& request, ByteView record) override;
  void on_complaint() override;
  void step() override;
  bool supports(MemberIndex candidate) override;
  bool answers(Slot slot) override { return runtime_.leads() && slot > runtime_.term_start(); }
  bool serving() const override { return runtime_.leads() && healthy_ && commit_; }

  void on(MemberIndex from, const Append& append);
  void on(MemberIndex from, const Heartbeat& beat);
  void on(MemberIndex from, const Appended& appended);

  // As the leader.
  void propose(ByteView record);

 private:
  struct Follower {
    std::optional<Slot> match;
    Micros sent_at = 0;
    Micros promised_us = 0;       // The last heartbeat's `next_within_us`.
    Micros unanswered_since = 0;  // Or 0.
    Slot sent_end{};
    std::optional<Slot> sent_commit;
  };

  Timing& timing() { return runtime_.timing(); }

  void trust_for(Micros time);
  bool suspects_leader() const;
  void acknowledge(Micros echo, bool impatient);
  void follow();

  void lead();
  bool answering(MemberIndex index);
  bool holds_up_the_others();
  void hand_over();
  void tell_all();
  void send_heartbeat(MemberIndex to);

  Runtime& runtime_;
  std::optional<Slot> commit_;  // As the leader has it.
  MemberSet successor_ = 0;

  // As the leader. Its own place holds only `match`.
  std::array<Follower, kMaxReplicas> followers_;
  bool healthy_ = true;
  Micros busy_at_ = 0;
  Micros stored_at_ = 0;  // When its own disk last made progress, or had nothing to do.
  Micros hand_over_until_ = 0;

  // As a follower.
  std::optional<Slot> acknowledged_;
  Micros trusted_until_ = 0;
  Micros election_at_ = 0;
};

inline ProtocolKind kind() { return protocol_kind<Raft>("raft"); }

}  // namespace stampede::raft
