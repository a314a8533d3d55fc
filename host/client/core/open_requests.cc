#include "host/client/core/open_requests.h"

namespace stampede {
namespace {

// So many long replies are fetched at once. The others wait their turn.
constexpr size_t kStreams = 4;
constexpr uint8_t kFetchesBeforeResending = 3;

}  // namespace

RequestNumber OpenRequests::floor() const {
  const RequestNumber reserved = sink_.reserved_from();
  return open_.empty() ? reserved : std::min(reserved, open_.begin()->first);
}

void OpenRequests::send(RequestNumber number, OpenRequest request) {
  if (open_.empty()) progress_at_ = clock_.now();
  scan_at_ = std::min(scan_at_, request.deadline);
  const Iterator item = open_.emplace_hint(open_.end(), number, std::move(request));
  transmit(item, false);
  item->second.first = item->second.latest;
}

void OpenRequests::cancel(RequestNumber first, RequestNumber last) {
  open_.erase(open_.lower_bound(first), open_.upper_bound(last));
}

void OpenRequests::transmit(Iterator item, bool insist) {
  OpenRequest& request = item->second;
  const ByteView body = request.batch && !request.asks_time ? request.batch->body : request.body;
  link_.send(Request{request.type,
                     request.attempt,
                     config_.reply_address,
                     item->first,
                     floor(),
                     request.seen,
                     {body}},
             insist);
  request.latest = next_sending();
  request.active_at = clock_.now();
}

void OpenRequests::fetch(Iterator item, Ranges bytes, bool want_commit) {
  OpenRequest& request = item->second;
  if (!request.reply) return;
  link_.send(Fetch{config_.reply_address, request.reply->view, item->first, request.reply->slot,
                   want_commit, std::move(bytes)});
  request.asked_for_commit = request.asked_for_commit || want_commit;
  request.latest = next_sending();
  request.active_at = clock_.now();
}

void OpenRequests::retry(Iterator item, bool insist) {
  OpenRequest& request = item->second;
  ++retries_;
  if (request.reply && link_.is_current(request.reply->view) &&
      request.unanswered_fetches < kFetchesBeforeResending) {
    ++request.unanswered_fetches;
    // Without the head, the votes may well be there already.
    return fetch(item, request.reply->missing(),
                 request.commit == Commit::kNone && request.reply->head());
  }
  request.unanswered_fetches = 0;
  request.reply_is_stale = true;
  if (request.attempt < UINT8_MAX) ++request.attempt;
  transmit(item, insist || request.attempt > 2);
}

void OpenRequests::on_piece(const ReplyPiece& piece) {
  const Iterator item = open_.find(piece.number);
  if (item == open_.end() || piece.total_bytes > ReplyAssembly::kMaxBytes) return;
  OpenRequest& request = item->second;
  auto& reply = request.reply;
  if (!reply || !reply->matches(piece)) {
    // A copy of the request that ran later replaces the reply, unless that one is committed.
    const bool later =
        reply && std::tie(piece.view, piece.slot) > std::tie(reply->view, reply->slot);
    if (reply && !request.reply_is_stale && (!later || request.commit != Commit::kNone)) return;
    reply.emplace(piece);
    request.commit = Commit::kNone;
    request.asked_for_commit = false;
  }
  if (!reply->add(piece)) return;
  request.reply_is_stale = false;
  request.unanswered_fetches = 0;
  request.active_at = clock_.now();
  if (settle(request)) return close(item, true);
  if (request.commit != Commit::kNone) progress_at_ = clock_.now();
  if (reply->wants_more()) scan_at_ = 0;
}

void OpenRequests::on_vote(ReplicaId from, const Vote& vote) {
  const Iterator item = open_.find(vote.number);
  if (item == open_.end()) return;
  Votes& votes = item->second.votes;
  const auto earlier = std::find_if(votes.begin(), votes.end(),
                                    [&](const auto& cast) { return cast.first == from; });
  if (earlier == votes.end()) {
    votes.emplace_back(from, vote);
  } else {
    earlier->second = vote;
  }
  if (settle(item->second)) close(item, true);
}

void OpenRequests::on_committed(const Committed& committed) {
  rule_.on_committed(committed);
  scan_at_ = 0;
}

void OpenRequests::on_new_view() {
  old_view_order_ = sendings_;
  scan_at_ = 0;
}

// True if the request has its whole reply, and that is committed.
bool OpenRequests::settle(OpenRequest& request) {
  if (!request.reply) return false;
  const auto& head = request.reply->head();
  if (request.commit == Commit::kNone && head) {
    request.commit = rule_.judge(*request.reply, request.votes);
    if (request.commit == Commit::kNone) return false;
    const bool latest = head->attempt == request.attempt && request.attempt > 0;
    const OpenRequest::Sending& sending = latest ? request.latest : request.first;
    answered_order_ = std::max(answered_order_, sending.order);
    // The wait before asking for a slow commit is our own, and must not feed back into itself.
    const bool timely = !request.asked_for_commit || request.commit == Commit::kFast;
    if (timely && (latest || head->attempt == 0)) pacing_.measured(clock_.now() - sending.at);
    // It may cover earlier requests, or have overtaken them.
    if (&open_.begin()->second != &request) scan_at_ = 0;
  }
  return request.commit != Commit::kNone && request.reply->complete();
}

void OpenRequests::close(Iterator item, bool answered) {
  if (answered) {
    pacing_.answered(open_.size());
    progress_at_ = clock_.now();
    if (retries_wait_) scan_at_ = 0;
    if (item->second.tested_the_way) {
      // Whichever attempt was answered, what left before it and does not follow soon is lost.
      answered_order_ = std::max(answered_order_, item->second.latest.order);
      way_open_at_ = clock_.now();
      scan_at_ = 0;
    }
  }
  if (!answered && item->second.first.order > given_up_order_) {
    given_up_order_ = sendings_;
    link_.prefer_another();
  }
  auto [number, request] = std::move(*item);
  open_.erase(item);
  sink_.closed(number, request, answered && request.reply ? &*request.reply : nullptr);
}

// Requests that are sent again count against the window like new ones.
bool OpenRequests::retry_if_room(Iterator item, Scan& scan) {
  if (scan.under_way >= pacing_.window()) {
    retries_wait_ = true;
    return false;
  }
  ++scan.under_way;
  retry(item, false);
  return true;
}

void OpenRequests::tend(Iterator item, Scan& scan) {
  size_t& streams = scan.streams;
  OpenRequest& request = item->second;
  scan_at_ = std::min(scan_at_, request.deadline);
  auto& reply = request.reply;
  if (request.latest.order <= old_view_order_ && !(reply && link_.is_current(reply->view))) {
    retry_if_room(item, scan);
    return;
  }
  if (reply && reply->bytes().size() > kReplyBurstBytes && !reply->complete() && reply->head()) {
    if (++streams > kStreams && reply->outstanding() == 0) return;
    while (streams <= kStreams && reply->wants_more()) fetch(item, {reply->ask_for_more()}, false);
  }
  if (request.latest.order > answered_order_) return;
  // A short reply's pieces leave together, so those that a later reply has passed are not just
  // late.
  const bool passed = reply && reply->bytes().size() <= kReplyBurstBytes &&
                      request.unanswered_fetches == 0 && request.latest.order < answered_order_;
  const size_t missing = passed ? reply->outstanding() : 0;
  // Under a route, reads overtake writes as a matter of course.
  const Micros patience = link_.route() ? pacing_.silence_us() : pacing_.overtaken_us();
  const Micros due = std::max(request.active_at, way_open_at_) + patience;
  if (missing == 0 && clock_.now() < due) {
    scan_at_ = std::min(scan_at_, due);
    return;
  }
  const double share =
      missing == 0 ? 1 : static_cast<double>(missing) / static_cast<double>(reply->bytes().size());
  if (retry_if_room(item, scan)) pacing_.lost(share);
}

void OpenRequests::scan() {
  scan_at_ = kNever;
  retries_wait_ = false;
  Scan scan;
  const uint64_t given_up = std::max(answered_order_, old_view_order_);
  for (const auto& [number, request] : open_) scan.under_way += request.latest.order > given_up;
  // Closing a request calls out, and the sink may cancel others.
  for (Iterator item = open_.begin(); item != open_.end();) {
    const RequestNumber number = item->first;
    const bool answered = settle(item->second);
    if (answered || clock_.now() >= item->second.deadline) {
      close(item, answered);
      item = open_.upper_bound(number);
    } else {
      tend(item++, scan);
    }
  }
  // A stream that ends hands its turn on.
  if (scan.streams > kStreams) scan_at_ = std::min(scan_at_, clock_.now() + pacing_.overtaken_us());
}

bool OpenRequests::step() {
  if (open_.empty()) scan_at_ = kNever;
  if (clock_.now() >= scan_at_) scan();
  if (open_.empty() || clock_.now() < progress_at_ + pacing_.silence_us()) return false;
  // One request tests the way. Once it is answered, it has overtaken the others.
  pacing_.silence();
  open_.begin()->second.tested_the_way = true;
  retry(open_.begin(), true);
  progress_at_ = clock_.now();
  return pacing_.silences() >= 2;
}

void OpenRequests::set_timers() {
  if (!open_.empty()) clock_.wake_at(std::min(scan_at_, progress_at_ + pacing_.silence_us()));
}

}  // namespace stampede
