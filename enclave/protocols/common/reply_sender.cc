#include "enclave/protocols/common/reply_sender.h"

namespace stampede {
namespace {

// A reply this short is never split, so the client has all of it or asks anew, and it is not kept.
constexpr size_t kUnsplitBytes = 256;
constexpr size_t kKeptBytesPerCaller = 8 << 20;
constexpr size_t kKeptBytes = 64 << 20;
constexpr Micros kKeepUnusedUs = 2'000'000;

// Of a ReplyPiece: its type, fixed fields and length, and the most that its head can add.
constexpr size_t kPieceOverhead = 44;
size_t encoded_size(const ReplyHead& head) { return 59 + 4 * head.fast_set.size(); }

}  // namespace

void ReplySender::keep_if_long(const std::shared_ptr<Reply>& reply) {
  if (reply->answer.view().size() <= kUnsplitBytes) return;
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

void ReplySender::forget_unused_since(Micros time) {
  for (auto kept = kept_.begin(); kept != kept_.end();) {
    if (kept->second.used_at < time) {
      kept_bytes_ -= kept->second.bytes;
      kept = kept_.erase(kept);
    } else {
      ++kept;
    }
  }
}

size_t ReplySender::budget_for(const Record& record) {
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

void ReplySender::send(const Reply& reply, const ReturnAddress& client, size_t from, size_t to) {
  const ByteView bytes = reply.answer.view();
  Outbox& outbox = core_.shield.clients().to(client);
  do {
    ReplyPiece piece{reply.view, reply.number, reply.slot, static_cast<uint32_t>(bytes.size()),
                     static_cast<uint32_t>(from)};
    if (from == 0) piece.head = reply.head;
    const size_t overhead = kPieceOverhead + (from == 0 ? encoded_size(reply.head) : 0);
    if (outbox.room() < overhead + std::min(to - from, kUnsplitBytes)) outbox.flush();
    piece.bytes = bytes.sub(from, std::min(to - from, outbox.room() - overhead));
    outbox.add(piece);
    from += piece.bytes.size();
  } while (from < to);
}

void ReplySender::release(Reply& reply) {
  send(reply, reply.client, 0, std::min<size_t>(reply.answer.view().size(), kReplyBurstBytes));
  reply.released = true;
}

void ReplySender::on_fetch(const Caller& caller, const Fetch& fetch) {
  const auto kept = kept_.find(caller);
  if (kept == kept_.end()) return;
  const auto found = kept->second.replies.find(fetch.number);
  if (found == kept->second.replies.end()) return;
  const Reply& reply = *found->second;
  if (!reply.released || reply.slot != fetch.slot) return;
  kept->second.used_at = core_.now();
  size_t allowance = kReplyFetchBytes;
  for (const Range& range : fetch.bytes) {
    const size_t total = reply.answer.view().size();
    if (range.first >= total) break;
    const size_t count = std::min({size_t{range.count}, total - range.first, allowance});
    if (count == 0) break;
    send(reply, {caller, fetch.reply_address}, range.first, range.first + count);
    allowance -= count;
    core_.counters.add(Counter::reply_pieces_fetched);
  }
}

void ReplySender::step() {
  if (!kept_.empty() && core_.clock.reached(sweep_at_)) {
    forget_unused_since(core_.now() - std::min(kKeepUnusedUs, core_.now()));
    sweep_at_ = core_.now() + kKeepUnusedUs;
  }
}

}  // namespace stampede
