// What replicas say to each other. Each message starts with its type; a packet holds as many as
// fit.
#pragma once

#include "enclave/wire/dispatch.h"
#include "enclave/wire/ids.h"
#include "enclave/wire/ranges.h"
#include "enclave/wire/roster.h"

namespace stampede {

struct View {
  ViewNumber number;
  Table members;  // Those that do not vote follow all the same.
  Voters voters;
  std::vector<ReplicaId> fast_set;
  Epoch epoch{};                // 0 makes the view host-only.
  uint32_t first_sequence = 0;  // Goes into the slot after `start`.
  LogPoint start;
  STAMPEDE_FIELDS(number, members, voters, fast_set, epoch, first_sequence, start)

  bool exists() const { return number.round != 0; }
  bool sequenced() const { return epoch != Epoch{}; }
  bool is_fast(ReplicaId id) const {
    return sequenced() && std::find(fast_set.begin(), fast_set.end(), id) != fast_set.end();
  }
};

enum class PeerMessage : uint8_t {
  kSync = 1,
  kAck,
  kNeed,
  kEntry,
  kTooOld,
  kGapQuery,
  kGapAgree,
  kStanding,
  kPoll,
  kPollReply,
  kPrepare,
  kPromise,
  kStartView,
  kCompare,
  kCompared,
  kSnapshotPull,
  kSnapshotPiece,
  kTimeoutQuery,
  kTimeoutVote,
  // In runtime_messages.h.
  kBeacon,
  kBeaconSeen,
  kConfirm,
  kConfirmed,
  kFragment,
};

// The leader's log and commit point. Also its heartbeat.
struct Sync {
  static constexpr auto kType = PeerMessage::kSync;
  ViewNumber view;
  LogPoint end;
  Slot commit{};
  bool healthy = false;  // The leader hears a quorum, and its disk works.
  Micros sent_at = 0;
  uint32_t next_within_us = 0;
  uint32_t round_trip_us = 0;          // A safe upper estimate, to this follower.
  bool established = false;            // A quorum has the view on disk.
  std::optional<ReplicaId> successor;  // The leader asks that this one take over.
  STAMPEDE_FIELDS(view, end, commit, healthy, sent_at, next_within_us, round_trip_us, established,
                  successor)
};

struct Ack {
  static constexpr auto kType = PeerMessage::kAck;
  ViewNumber view;
  std::optional<Slot> synced;  // On disk, with the view. Absent while the follower catches up.
  Slot end{};
  Micros echo = 0;  // The `sent_at` of the Sync that this answers, or 0.
  bool disk_ok = true;
  bool diverged = false;
  bool complaint = false;  // A client has complained: show progress.
  STAMPEDE_FIELDS(view, synced, end, echo, disk_ok, diverged, complaint)
};

// Asks for entries: a follower asks its leader, or a candidate asks one who promised.
struct Need {
  static constexpr auto kType = PeerMessage::kNeed;
  ViewNumber view;
  Ranges slots;
  STAMPEDE_FIELDS(view, slots)
};

struct Entry {
  static constexpr auto kType = PeerMessage::kEntry;
  ViewNumber view;
  Slot slot{};
  ByteView record;
  STAMPEDE_FIELDS(view, slot, record)
};

// Some of the needed entries exist only as state: take a snapshot.
struct TooOld {
  static constexpr auto kType = PeerMessage::kTooOld;
  ViewNumber view;
  Slot log_start{};
  STAMPEDE_FIELDS(view, log_start)
};

// The leader lacks these packets.
struct GapQuery {
  static constexpr auto kType = PeerMessage::kGapQuery;
  ViewNumber view;
  Ranges slots;
  STAMPEDE_FIELDS(view, slots)
};

// The follower lacks them too, and will take these slots from the leader alone.
struct GapAgree {
  static constexpr auto kType = PeerMessage::kGapAgree;
  ViewNumber view;
  Ranges slots;
  STAMPEDE_FIELDS(view, slots)
};

// The answer to a message that is out of date.
struct Standing {
  static constexpr auto kType = PeerMessage::kStanding;
  ViewNumber promised;
  Table table;
  STAMPEDE_FIELDS(promised, table)
};

// "Would you promise?" It binds nobody. It is also how a new incarnation announces itself.
struct Poll {
  static constexpr auto kType = PeerMessage::kPoll;
  Micros sent_at = 0;
  Table table;
  STAMPEDE_FIELDS(sent_at, table)
};

struct PollReply {
  static constexpr auto kType = PeerMessage::kPollReply;
  Micros echo = 0;
  bool willing = false;
  bool suspicious = false;
  ViewNumber installed;
  Slot log_start{};
  Slot log_end{};
  Standing standing;
  Voters voters;                 // Of `installed`.
  RosterNumber oldest_roster{};  // The control plane has ended those before it.
  STAMPEDE_FIELDS(echo, willing, suspicious, installed, log_start, log_end, standing, voters,
                  oldest_roster)
};

struct Prepare {
  static constexpr auto kType = PeerMessage::kPrepare;
  ViewNumber view;
  Table table;
  Slot inspect{};  // The candidate wants the digest of the log up to here.
  STAMPEDE_FIELDS(view, table, inspect)
};

struct Promise {
  static constexpr auto kType = PeerMessage::kPromise;
  ViewNumber view;
  bool suspicious = false;
  ViewNumber installed;
  LogPoint synced;
  LogPoint end;
  std::optional<LogPoint> inspected;
  WriteMark witnessed;
  Voters voters;                 // Of `installed`.
  RosterNumber oldest_roster{};  // The control plane has ended those before it.
  STAMPEDE_FIELDS(view, suspicious, installed, synced, end, inspected, witnessed, voters,
                  oldest_roster)
};

// Sent in place of a Sync until the follower has installed the view.
struct StartView {
  static constexpr auto kType = PeerMessage::kStartView;
  View view;
  Sync sync;
  STAMPEDE_FIELDS(view, sync)
};

// "Which of these is the longest that your log holds?"
struct Compare {
  static constexpr auto kType = PeerMessage::kCompare;
  ViewNumber view;
  std::vector<LogPoint> points;
  STAMPEDE_FIELDS(view, points)
};

struct Compared {
  static constexpr auto kType = PeerMessage::kCompared;
  ViewNumber view;
  std::optional<LogPoint> common;
  STAMPEDE_FIELDS(view, common)
};

// A snapshot travels as numbered pieces, from 1. Joined, they are its chunks, each behind a 32-bit
// length, and then a zero length. A higher `transfer` than the last asks for a new snapshot.
struct SnapshotPull {
  static constexpr auto kType = PeerMessage::kSnapshotPull;
  ViewNumber view;
  uint64_t transfer = 0;
  uint64_t done_through = 0;
  Ranges pieces;
  STAMPEDE_FIELDS(view, transfer, done_through, pieces)
};

// An empty piece says that the sender has dropped the transfer.
struct SnapshotPiece {
  static constexpr auto kType = PeerMessage::kSnapshotPiece;
  ViewNumber view;
  uint64_t transfer = 0;
  uint64_t index = 0;
  ByteView bytes;
  STAMPEDE_FIELDS(view, transfer, index, bytes)
};

// "Which of these timeouts are due on your clock too?"
struct TimeoutQuery {
  static constexpr auto kType = PeerMessage::kTimeoutQuery;
  ViewNumber view;
  uint32_t round = 0;
  std::vector<Bytes> timeouts;
  STAMPEDE_FIELDS(view, round, timeouts)
};

struct TimeoutVote {
  static constexpr auto kType = PeerMessage::kTimeoutVote;
  ViewNumber view;
  uint32_t round = 0;
  uint64_t due = 0;  // A bit for each.
  STAMPEDE_FIELDS(view, round, due)
};

using PeerMessages = MessageSet<Entry, Sync, Ack, Need, TooOld, GapQuery, GapAgree, Standing, Poll,
                                PollReply, Prepare, Promise, StartView, Compare, Compared,
                                SnapshotPull, SnapshotPiece, TimeoutQuery, TimeoutVote>;

}  // namespace stampede
