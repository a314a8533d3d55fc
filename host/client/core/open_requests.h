// The requests that have left and have no committed answer yet: gathers their replies and votes,
// and asks again for what does not come.
#pragma once

#include <map>

#include "enclave/protocols/clock.h"
#include "host/client/core/cluster_link.h"
#include "host/client/core/commit_rule.h"
#include "host/client/core/operation_queue.h"
#include "host/client/core/pacing.h"

namespace stampede {

struct OpenRequest {
  ClientMessage type{};
  Micros deadline = 0;
  BatchPtr batch;  // Of a read or a write.
  Bytes body;      // Of a part of an upload.
  WriteMark seen;
  bool asks_time = false;  // For `batch`, which it does not carry.

  // The first attempt, and the latest attempt or fetch. `order` counts this client's sendings.
  struct Sending {
    Micros at = 0;
    uint64_t order = 0;
  };
  Sending first;
  Sending latest;
  Micros active_at = 0;  // When something last left or came for it.
  uint8_t attempt = 0;
  uint8_t unanswered_fetches = 0;
  bool asked_for_commit = false;
  bool tested_the_way = false;  // It was sent again alone, after a silence.

  std::optional<ReplyAssembly> reply;
  bool reply_is_stale = false;  // Any other may take its place, not just a later one.
  Votes votes;
  Commit commit = Commit::kNone;
};

class RequestSink {
 public:
  virtual ~RequestSink() = default;

  // The request is no longer open. `reply` is null if it timed out, or else whole and committed.
  virtual void closed(RequestNumber number, OpenRequest& request, const ReplyAssembly* reply) = 0;
  // The lowest number that must stay alive besides those of the open requests.
  virtual RequestNumber reserved_from() const = 0;
};

class OpenRequests {
 public:
  OpenRequests(const ClientConfig& config, ClusterLink& link, Clock& clock, RequestSink& sink)
      : config_(config), link_(link), clock_(clock), sink_(sink) {}

  bool has_room() const { return open_.size() < pacing_.window(); }
  RequestNumber floor() const;
  void send(RequestNumber number, OpenRequest request);
  // Forgets the requests from `first` to `last`, with no call to the sink.
  void cancel(RequestNumber first, RequestNumber last);

  void on_piece(const ReplyPiece& piece);
  void on_vote(ReplicaId from, const Vote& vote);
  void on_committed(const Committed& committed);
  void on_new_view();

  // True if the silence has lasted, and the replicas should hear of it.
  bool step();
  // After all that this step sends.
  void set_timers();

  Pacing& pacing() { return pacing_; }
  uint64_t retries() const { return retries_; }

 private:
  using Iterator = std::map<RequestNumber, OpenRequest>::iterator;
  struct Scan {
    size_t under_way = 0;  // Requests whose latest sending may yet be answered.
    size_t streams = 0;    // Long replies met so far.
  };

  OpenRequest::Sending next_sending() { return {clock_.now(), ++sendings_}; }
  void transmit(Iterator item, bool insist);
  void fetch(Iterator item, Ranges bytes, bool want_commit);
  void retry(Iterator item, bool insist);
  bool settle(OpenRequest& request);
  void close(Iterator item, bool answered);
  bool retry_if_room(Iterator item, Scan& scan);
  void tend(Iterator item, Scan& scan);
  void scan();

  const ClientConfig& config_;
  ClusterLink& link_;
  Clock& clock_;
  RequestSink& sink_;
  std::map<RequestNumber, OpenRequest> open_;
  CommitRule rule_;
  Pacing pacing_;

  uint64_t sendings_ = 0;
  uint64_t answered_order_ = 0;  // The latest sending known to have been committed.
  uint64_t old_view_order_ = 0;  // The latest sending before the present view was known.
  uint64_t given_up_order_ =
      0;  // The latest sending before a timeout turned it to another replica.
  Micros progress_at_ = 0;
  Micros way_open_at_ = 0;  // When the last silence ended.
  Micros scan_at_ = kNever;
  bool retries_wait_ = false;
  uint64_t retries_ = 0;
};

}  // namespace stampede
