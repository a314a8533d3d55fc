#include "enclave/protocols/service.h"

#include "enclave/protocols/log.h"

namespace stampede {

template <class Run>
Answer Service::run_each(ByteView operations, size_t budget_bytes, Counter counter, Run run) {
  results_.clear();
  const uint64_t work_before = machine_->work();
  Reader read(operations);
  for (ByteView operation;
       read.remaining() > 0 && read(operation) && machine_->fault() == nullptr;) {
    if (results_.size() >= budget_bytes || machine_->work() - work_before >= kWorkBudget) {
      counters_.add(Counter::operations_deferred);
      continue;
    }
    const size_t start = results_.size() + sizeof(uint32_t);
    results_.resize(start);
    run(operation);
    store_be(&results_[start - sizeof(uint32_t)], static_cast<uint32_t>(results_.size() - start));
    counters_.add(counter);
  }
  result_bytes_ += results_.size();
  return {ReplyStatus::kOk, std::make_shared<const Bytes>(results_)};
}

void Service::add_expected(ByteView record) {
  if (record.size() <= kRecordHeadBytes) return;
  const auto type = static_cast<ClientMessage>(record[kCallerBytes]);
  if (type != ClientMessage::kRead && type != ClientMessage::kWrite) return;
  // A hint for a limited client could show its host which keys exist outside the grant.
  const ClientId client{load_be<uint32_t>(record.data())};
  if (client == kControlPlane || is_limited(client)) return;
  Reader read(record.sub(kRecordHeadBytes));
  for (ByteView operation; read.remaining() > 0 && read(operation);) expected_.push_back(operation);
}

void Service::look_at(ByteView record) {
  expected_.clear();
  add_expected(record);
  if (expected_.size() > 1) machine_->expect(expected_);
}

template <bool kWrites>
Answer Service::run_as(ClientId client, ByteView operations, size_t budget_bytes) {
  const auto each = [&](auto& target, auto apply, auto query, const auto&... grant) {
    const Counter counter = kWrites ? Counter::operations_applied : Counter::operations_queried;
    return run_each(operations, budget_bytes, counter, [&](ByteView operation) {
      kWrites ? (target.*apply)(grant..., operation, results_)
              : (target.*query)(grant..., operation, results_);
    });
  };
  if (client == kControlPlane) return each(governance_, &Governance::apply, &Governance::query);
  if (!is_limited(client)) return each(*machine_, &StateMachine::apply, &StateMachine::query);
  LimitedAccess* access = machine_->limited_access();
  const Grant* grant = access != nullptr ? governance_.grant_of(client) : nullptr;
  if (grant == nullptr) return {ReplyStatus::kDenied};
  return each(*access, &LimitedAccess::apply_within, &LimitedAccess::query_within, *grant);
}

Answer Service::query(const Record& record, size_t budget_bytes) {
  return run_as<false>(record.caller.client, record.request.body.bytes, budget_bytes);
}

Answer Service::apply(ClientId client, ByteView operations) {
  return run_as<true>(client, operations, kReplyBudgetBytes);
}

Answer Service::run(const Record& record) {
  const ByteView body = record.request.body.bytes;
  if (record.request.type == ClientMessage::kUploadPiece) {
    const Answer piece{ReplyStatus::kOk, std::make_shared<const Bytes>(body.copy())};
    return sessions_.keep(record, {piece, true}) ? Answer{} : Answer{ReplyStatus::kRefused};
  }
  Answer answer{ReplyStatus::kRefused};
  UploadRun upload;
  Bytes joined;
  if (record.request.type == ClientMessage::kWrite) {
    answer = apply(record.caller.client, body);
  } else if (decode(body, upload) && sessions_.take_upload(record.caller, upload, joined)) {
    answer = apply(record.caller.client, joined);
    counters_.add(Counter::uploads_completed);
  }
  sessions_.keep(record, {answer});
  return answer;
}

Answer Service::execute(ByteView bytes) {
  ++executed_;
  Record record;
  if (!Log::writes(bytes) || !decode(bytes, record)) return {};
  open_.push_back({executed_, machine_->version(), sessions_.version(), governance_.version()});
  if (record.request.type == ClientMessage::kTimeouts) {
    return run_each(record.request.body.bytes, SIZE_MAX, Counter::operations_applied,
                    [this](ByteView timeout) { machine_->apply_timeout(timeout); });
  }
  if (auto known = sessions_.admit(executed_, record)) {
    const bool undecided = known->status == ReplyStatus::kUndecided;
    counters_.add(undecided ? Counter::requests_undecided : Counter::requests_repeated);
    return std::move(*known);
  }
  Answer answer = run(record);
  counters_.add(Counter::sessions_evicted, sessions_.evict(record.caller));
  return answer;
}

void Service::commit_to(Slot slot) {
  if (open_.empty() || open_.front().slot > slot || machine_->fault() != nullptr) return;
  while (!open_.empty() && open_.front().slot <= slot) open_.pop_front();
  machine_->commit_to(open_.empty() ? machine_->version() : open_.front().machine);
  sessions_.commit_to(open_.empty() ? sessions_.version() : open_.front().sessions);
  governance_.commit_to(open_.empty() ? governance_.version() : open_.front().governance);
}

void Service::undo_to(Slot slot) {
  std::optional<Before> oldest;
  for (; !open_.empty() && open_.back().slot > slot; open_.pop_back()) {
    oldest = open_.back();
    counters_.add(Counter::entries_undone);
  }
  if (oldest && machine_->fault() == nullptr) {
    machine_->undo_to(oldest->machine);
    sessions_.undo_to(oldest->sessions);
    governance_.undo_to(oldest->governance);
  }
  executed_ = std::min(executed_, slot);
}

}  // namespace stampede
