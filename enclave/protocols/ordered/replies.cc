#include "enclave/protocols/ordered/replies.h"

namespace stampede {
namespace {

// A reply this short is never split, so the client has all of it or asks anew, and it is not kept.
constexpr size_t kUnsplitBytes = 256;
constexpr size_t kKeptBytesPerCaller = 8 << 20;
constexpr size_t kKeptBytes = 64 << 20;
constexpr size_t kHeldBytes = 32 << 20;
constexpr size_t kMaxAwaitingCommit = 4096;
constexpr Micros kKeepUnusedUs = 2'000'000;

// Of a ReplyPiece: its type, fixed fields and length, and the most that its head can add.
constexpr size_t kPieceOverhead = 44;
size_t encoded_size(const ReplyHead& head) { return 59 + 4 * head.fast_set.size(); }

}  // namespace

void Replies::vote(const Record& record) {
  const Vote vote{core_.view.number, record.request.number, core_.log.point(core_.log.end())};
  votes_.push_back({core_.journal.barrier(), {record.caller, record.request.reply_address}, vote});
}

void Replies::reply(const Record& record, Answer answer) {
  const Request& request = record.request;
  const Slot slot = core_.log.end();
  const Log::Item& item = core_.log[slot];
  if (request.seen.slot >= slot || core_.log.contradicts(request.seen)) {
    answer = {ReplyStatus::kRolledBack};
  }
  ReplyHead head{answer.status, request.attempt, {}, item.digest, item.last_write};
  if (core_.view.sequenced()) head.fast_set = core_.view.fast_set;
  auto reply = std::make_shared<Reply>(Reply{{record.caller, request.reply_address},
                                             request.number,
                                             slot,
                                             std::move(head),
                                             std::move(answer)});
  if (reply->answer.view().size() > kUnsplitBytes) keep(reply);
  held_bytes_ += reply->cost();
  held_.push_back({core_.journal.barrier(), std::move(reply)});
}

bool Replies::congested() const {
  return held_bytes_ + votes_.size() * sizeof(HeldVote) > kHeldBytes;
}

void Replies::keep(const std::shared_ptr<Reply>& reply) {
  Kept& kept = kept_[reply->client.caller];
  std::shared_ptr<Reply>& place = kept.replies[reply->number];
  const size_t replaced = place ? place->cost() : 0;
  place = reply;
  kept.bytes += reply->cost() - replaced;
  kept_bytes_ += reply->cost() - replaced;
  kept.used_at = core_.now();
  if (kept_bytes_ <= kKeptBytes) return;
  // Whoever loses a reply sends the request again. Making plenty of room keeps this rare.
  for (Micros age = kKeepUnusedUs; age > 0 && kept_bytes_ > kKeptBytes / 2; age /= 4) {
    forget_unused_since(core_.now() - std::min(age, core_.now()));
  }
  if (kept_bytes_ > kKeptBytes) forget_unused_since(kNever);
}

void Replies::forget_unused_since(Micros time) {
  for (auto kept = kept_.begin(); kept != kept_.end();) {
    if (kept->second.used_at < time) {
      kept_bytes_ -= kept->second.bytes;
      kept = kept_.erase(kept);
    } else {
      ++kept;
    }
  }
}

size_t Replies::budget_for(const Record& record) {
  const auto found = kept_.find(record.caller);
  if (found == kept_.end()) return kReplyBudgetBytes;
  Kept& kept = found->second;
  auto& replies = kept.replies;
  while (!replies.empty() && replies.begin()->first < record.request.floor) {
    const size_t cost = replies.begin()->second->cost();
    kept.bytes -= cost;
    kept_bytes_ -= cost;
    replies.erase(replies.begin());
  }
  const size_t budget = kept.bytes < kKeptBytesPerCaller ? kReplyBudgetBytes : 0;
  if (replies.empty()) kept_.erase(found);
  return budget;
}

void Replies::send(const Reply& reply, const ReturnAddress& client, size_t from, size_t to) {
  const ByteView bytes = reply.answer.view();
  Outbox& outbox = core_.shield.clients().to(client);
  do {
    ReplyPiece piece{core_.view.number, reply.number, reply.slot,
                     static_cast<uint32_t>(bytes.size()), static_cast<uint32_t>(from)};
    if (from == 0) piece.head = reply.head;
    const size_t overhead = kPieceOverhead + (from == 0 ? encoded_size(reply.head) : 0);
    if (outbox.room() < overhead + std::min(to - from, kUnsplitBytes)) outbox.flush();
    piece.bytes = bytes.sub(from, std::min(to - from, outbox.room() - overhead));
    outbox.add(piece);
    from += piece.bytes.size();
  } while (from < to);
}

bool Replies::on_fetch(const Caller& caller, const Fetch& fetch) {
  const ReturnAddress client{caller, fetch.reply_address};
  if (const auto kept = kept_.find(caller); kept != kept_.end()) {
    const auto found = kept->second.replies.find(fetch.number);
    if (found != kept->second.replies.end() && found->second->released &&
        found->second->slot == fetch.slot) {
      const Reply& reply = *found->second;
      kept->second.used_at = core_.now();
      size_t allowance = kReplyFetchBytes;
      for (const Range& range : fetch.bytes) {
        const size_t total = reply.answer.view().size();
        if (range.first >= total) break;
        const size_t count = std::min({size_t{range.count}, total - range.first, allowance});
        if (count == 0) break;
        send(reply, client, range.first, range.first + count);
        allowance -= count;
        core_.counters.add(Counter::reply_pieces_fetched);
      }
    }
  }
  if (!fetch.want_commit || fetch.slot > core_.log.end()) return false;
  core_.counters.add(Counter::slow_commits_asked);
  if (awaiting_commit_.size() < kMaxAwaitingCommit) awaiting_commit_.emplace(fetch.slot, client);
  return fetch.slot > core_.commit;
}

void Replies::release() {
  for (; !votes_.empty() && core_.journal.is_durable(votes_.front().ticket); votes_.pop_front()) {
    core_.shield.clients().to(votes_.front().client).add(votes_.front().vote);
  }
  for (size_t sent = 0; !held_.empty(); held_.pop_front(), ++sent) {
    Reply& reply = *held_.front().reply;
    const bool ready = core_.view.sequenced() ? core_.journal.is_durable(held_.front().ticket)
                                              : reply.slot <= core_.commit;
    if (!ready) return;
    if (sent == kWorkPerStep) return core_.clock.wake_now();
    send(reply, reply.client, 0, std::min<size_t>(reply.answer.view().size(), kReplyBurstBytes));
    reply.released = true;
    held_bytes_ -= reply.cost();
  }
}

void Replies::step() {
  const bool was_congested = congested();
  release();
  if (was_congested && !congested()) core_.clock.wake_now();
  while (!awaiting_commit_.empty() && awaiting_commit_.begin()->first <= core_.commit) {
    core_.shield.clients()
        .to(awaiting_commit_.begin()->second)
        .add(Committed{core_.view.number, core_.commit});
    awaiting_commit_.erase(awaiting_commit_.begin());
  }
  if (!kept_.empty() && core_.clock.reached(sweep_at_)) {
    forget_unused_since(core_.now() - std::min(kKeepUnusedUs, core_.now()));
    sweep_at_ = core_.now() + kKeepUnusedUs;
  }
}

}  // namespace stampede
