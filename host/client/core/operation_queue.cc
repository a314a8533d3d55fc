#include "host/client/core/operation_queue.h"

#include "enclave/wire/client_messages.h"

namespace stampede {
namespace {

// Of the varint before an operation that fits into a packet.
constexpr size_t kMaxLengthBytes = 2;

}  // namespace

void Batch::drop_first(size_t count) {
  const size_t dropped = operations[count].offset;
  body.erase(body.begin(), body.begin() + static_cast<ptrdiff_t>(dropped));
  operations.erase(operations.begin(), operations.begin() + static_cast<ptrdiff_t>(count));
  for (Operation& operation : operations) operation.offset -= dropped;
}

Batch& OperationQueue::batch_with_room(Access access, size_t size, Micros now) {
  const size_t capacity = max_body_bytes(config_.packet_bytes);
  const Micros deadline = now + std::min(config_.timeout_us, kNever / 2);
  Batch*& filling = filling_[static_cast<size_t>(access)];
  // A batch has one deadline, so a late joiner loses a little of its time, but never much.
  if (filling != nullptr && filling->body.size() + size <= capacity &&
      filling->operations.size() < config_.max_batch &&
      deadline - filling->deadline <= config_.timeout_us / 16) {
    return *filling;
  }
  filling = small_.emplace_back(std::make_unique<Batch>(Batch{access, deadline})).get();
  if (config_.max_batch > 1) {
    filling->body.reserve(capacity);
    filling->operations.reserve(std::min<size_t>(capacity / size, 64));
  }
  return *filling;
}

Outcome OperationQueue::push(uint64_t tag, Access access, ByteView operation, Micros now) {
  if (operation.size() > kMaxOperationBytes) return Outcome::kTooLarge;
  if (operations_ >= config_.max_queued_operations ||
      bytes_ + operation.size() > config_.max_queued_bytes) {
    return Outcome::kOverloaded;
  }
  ++operations_;
  const size_t size = kMaxLengthBytes + operation.size();
  if (size > max_body_bytes(config_.packet_bytes)) {
    const Micros deadline = now + std::min(config_.timeout_us, kNever / 2);
    large_.push_back(
        std::make_unique<Batch>(Batch{access, deadline, true, operation.copy(), {{tag, 0}}}));
    bytes_ += operation.size();
    return Outcome::kOk;
  }
  Batch& batch = batch_with_room(access, size, now);
  const size_t offset = batch.body.size();
  batch.operations.push_back({tag, offset});
  Writer{batch.body}(operation);
  bytes_ += batch.body.size() - offset;
  return Outcome::kOk;
}

void OperationQueue::put_back(BatchPtr batch) {
  operations_ += batch->operations.size();
  bytes_ += batch->body.size();
  std::deque<BatchPtr>& queue = batch->large ? large_ : small_;
  const auto later = std::find_if(queue.begin(), queue.end(), [&](const BatchPtr& other) {
    return other->deadline >= batch->deadline;
  });
  queue.insert(later, std::move(batch));
}

const Batch* OperationQueue::front(bool large) const {
  const std::deque<BatchPtr>& queue = large ? large_ : small_;
  return queue.empty() ? nullptr : queue.front().get();
}

BatchPtr OperationQueue::pop(bool large) {
  std::deque<BatchPtr>& queue = large ? large_ : small_;
  if (queue.empty()) return nullptr;
  BatchPtr batch = std::move(queue.front());
  queue.pop_front();
  std::replace(filling_.begin(), filling_.end(), batch.get(), static_cast<Batch*>(nullptr));
  operations_ -= batch->operations.size();
  bytes_ -= batch->body.size();
  return batch;
}

}  // namespace stampede
