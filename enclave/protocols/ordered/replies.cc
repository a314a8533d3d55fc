#include "enclave/protocols/ordered/replies.h"

namespace stampede {
namespace {

constexpr size_t kHeldBytes = 32 << 20;
constexpr size_t kMaxAwaitingCommit = 4096;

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
                                             core_.view.number,
                                             request.number,
                                             slot,
                                             std::move(head),
                                             std::move(answer)});
  sender_.keep_if_long(reply);
  held_bytes_ += reply->cost();
  held_.push_back({core_.journal.barrier(), std::move(reply)});
}

bool Replies::congested() const {
  return held_bytes_ + votes_.size() * sizeof(HeldVote) > kHeldBytes;
}

bool Replies::on_fetch(const Caller& caller, const Fetch& fetch) {
  const ReturnAddress client{caller, fetch.reply_address};
  sender_.on_fetch(caller, fetch);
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
    sender_.release(reply);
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
  sender_.step();
}

}  // namespace stampede
