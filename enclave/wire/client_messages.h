// What clients and replicas say to each other. Each message starts with its type.
//
// A client's packet holds one message. A reply packet holds as many as fit.
#pragma once

#include "enclave/wire/dispatch.h"
#include "enclave/wire/header.h"
#include "enclave/wire/ranges.h"
#include "enclave/wire/roster.h"

namespace stampede {

enum class ClientMessage : uint8_t {
  // Requests, which take a slot.
  kRead = 1,     // Operations that change nothing.
  kWrite,        // Any operations.
  kUploadPiece,  // Part of one large operation, to keep until kUploadRun.
  kUploadRun,    // Runs the operation that earlier pieces make up.
  kProbe,        // Nothing. A leader's test of the sequencer, or of its own progress.
  kTimeouts,     // The state machine's timeouts, framed as operations are. Never from a client.
  // Other messages to a replica.
  kLocate = 16,
  kFetch,
  kAwaitWrite,
  // To a client.
  kViewInfo = 32,
  kVote,
  kReplyPiece,
  kCommitted,
};

struct Request {
  ClientMessage type{};
  uint8_t attempt = 0;
  uint64_t reply_address = 0;
  RequestNumber number{};
  RequestNumber floor{};  // The client is done with all its requests below this one.
  WriteMark seen;         // Committed before the first attempt left. The same in every attempt.
  // Operations, each a varint length and its bytes; or an upload's piece; or an UploadRun.
  Rest body;
  STAMPEDE_FIELDS(type, attempt, reply_address, number, floor, seen, body)

  bool valid() const { return type >= ClientMessage::kRead && type <= ClientMessage::kTimeouts; }
  bool has_client() const { return type < ClientMessage::kProbe; }
  bool writes() const { return type != ClientMessage::kRead && type != ClientMessage::kProbe; }
};

// The pieces are the requests numbered from `first`.
struct UploadRun {
  RequestNumber first{};
  uint32_t pieces = 0;
  STAMPEDE_FIELDS(first, pieces)
};

// A request as replicas pass it around. The log keeps all of one that writes, and of any other only
// what comes before the body. A no-op is zero bytes long.
struct Record {
  Caller caller;
  Request request;
  STAMPEDE_FIELDS(caller, request)
};

constexpr size_t kCallerBytes = 16;
constexpr size_t kRecordHeadBytes = kCallerBytes + 50;
// The largest record leaves room for the fields of the message that carries it between replicas.
constexpr size_t max_record_bytes(size_t packet_bytes) { return packet_bytes - kHeaderBytes - 27; }
constexpr size_t max_body_bytes(size_t packet_bytes) {
  return max_record_bytes(packet_bytes) - kRecordHeadBytes;
}

// Asks for a ViewInfo.
struct Locate {
  static constexpr auto kType = ClientMessage::kLocate;
  uint64_t reply_address = 0;
  bool complaint = false;  // Requests have gone unanswered.
  WriteMark seen;
  STAMPEDE_FIELDS(reply_address, complaint, seen)
};

// Asks the leader for bytes of a reply, and perhaps for a slow commit of its slot.
struct Fetch {
  static constexpr auto kType = ClientMessage::kFetch;
  uint64_t reply_address = 0;
  ViewNumber view;
  RequestNumber number{};
  Slot slot{};
  bool want_commit = false;
  Ranges bytes;
  STAMPEDE_FIELDS(reply_address, view, number, slot, want_commit, bytes)
};

// Asks the leader for one ViewInfo, once a write after `seen` is committed.
struct AwaitWrite {
  static constexpr auto kType = ClientMessage::kAwaitWrite;
  uint64_t reply_address = 0;
  WriteMark seen;
  STAMPEDE_FIELDS(reply_address, seen)
};

// Who takes requests, under any protocol but the ordered one. There each reply is final, and comes
// from any replica.
struct Route : Ordered<Route> {
  std::optional<ReplicaId> writer;  // Nothing means any replica.
  std::optional<ReplicaId> reader;
  // Before a write leaves, its client sends a read of no operations, whose one result is a 64-bit
  // time. Each attempt has that time as the slot of its `seen`. The control plane's requests have
  // none, and go to the view's leader.
  bool timed_writes = false;
  STAMPEDE_FIELDS(writer, reader, timed_writes)
};

// A hint where to send. Only `committed` is a fact.
struct ViewInfo {
  static constexpr auto kType = ClientMessage::kViewInfo;
  ViewNumber view;  // Round 0 from a replica that acts in no view.
  bool sequenced = false;
  // Only in answer to a Locate or an AwaitWrite, and empty if the log contradicts its `seen`.
  std::optional<WriteMark> committed;
  std::optional<Route> route;
  STAMPEDE_FIELDS(view, sequenced, committed, route)
};

// A fast-set follower has appended the request, and its log is then `point`.
struct Vote {
  static constexpr auto kType = ClientMessage::kVote;
  ViewNumber view;
  RequestNumber number{};
  LogPoint point;
  STAMPEDE_FIELDS(view, number, point)
};

enum class ReplyStatus : uint8_t {
  kOk,
  kRefused,     // Not run, and no copy of it ever will be.
  kUndecided,   // It may have run: the table of answered requests no longer knows.
  kRolledBack,  // The log lacks the request's `seen`.
  kDenied,      // Not run: this client may not use the service.
};

struct ReplyHead {
  ReplyStatus status = ReplyStatus::kOk;
  uint8_t attempt = 0;
  // Empty in a host-only view, whose leader replies only once the entry is committed.
  std::vector<ReplicaId> fast_set;
  Digest digest{};
  WriteMark last_write;  // Up to and including this entry.
  STAMPEDE_FIELDS(status, attempt, fast_set, digest, last_write)
};

// Part of the leader's reply. The whole is one result for each of the first so many operations,
// each a 32-bit length and its bytes. The other operations have not run.
struct ReplyPiece {
  static constexpr auto kType = ClientMessage::kReplyPiece;
  ViewNumber view;
  RequestNumber number{};
  Slot slot{};
  uint32_t total_bytes = 0;
  uint32_t offset = 0;
  std::optional<ReplyHead> head;  // With offset 0.
  ByteView bytes;
  STAMPEDE_FIELDS(view, number, slot, total_bytes, offset, head, bytes)
};

// The leader's log in `view` is committed up to `slot`.
struct Committed {
  static constexpr auto kType = ClientMessage::kCommitted;
  ViewNumber view;
  Slot slot{};
  STAMPEDE_FIELDS(view, slot)
};

// These two travel under the client's knock key, alone and with no type before them.

// Asks any replica for a Welcome.
struct Knock {
  uint64_t reply_address = 0;
  STAMPEDE_FIELDS(reply_address)
};

// Also comes unasked, to a client whose key is about to be retired.
struct Welcome {
  uint64_t directive = 0;
  KeyGeneration generation{};
  KeyTicket ticket;
  std::vector<ReplicaAddress> replicas;
  STAMPEDE_FIELDS(directive, generation, ticket, replicas)
};

using MessagesToReplica = MessageSet<Locate, Fetch, AwaitWrite>;
using MessagesToClient = MessageSet<ReplyPiece, Vote, ViewInfo, Committed>;

}  // namespace stampede
