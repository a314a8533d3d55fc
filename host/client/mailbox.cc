#include "host/client/mailbox.h"

#include <sys/eventfd.h>

namespace stampede {

Mailbox::Mailbox(size_t max_operations, size_t max_bytes)
    : max_operations_(max_operations),
      max_bytes_(max_bytes),
      bell_(or_throw(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot make an eventfd")) {}

std::optional<Error> Mailbox::push(Submission& submission) {
  const size_t size = submission.operation.size();
  if (size > kMaxOperationBytes) return explain(Outcome::kTooLarge, submission.access, {});
  const std::lock_guard lock(mutex_);
  if (closed_) return closed_;
  if (waiting_.size() >= max_operations_ || waiting_bytes_ + size > max_bytes_) {
    return explain(Outcome::kOverloaded, submission.access, {});
  }
  waiting_bytes_ += size;
  waiting_.push_back(std::move(submission));
  ring();
  return std::nullopt;
}

void Mailbox::post(Micros due, Client::Task task) {
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  posted_.emplace(due, std::move(task));
  ring();
}

void Mailbox::close(const Error& reason) {
  const std::lock_guard lock(mutex_);
  if (!closed_) closed_ = reason;
  ring();
}

void Mailbox::ring() {
  if (driver_ != State::kAsleep) return;
  driver_ = State::kRung;
  eventfd_write(bell_.get(), 1);
}

void Mailbox::wake_up() {
  const std::lock_guard lock(mutex_);
  eventfd_t rings = 0;
  if (driver_ == State::kRung) eventfd_read(bell_.get(), &rings);
  driver_ = State::kAwake;
}

void Mailbox::take(std::vector<Submission>& empty) {
  const std::lock_guard lock(mutex_);
  waiting_.swap(empty);
  waiting_bytes_ = 0;
}

void Mailbox::take(Timers& timers) {
  const std::lock_guard lock(mutex_);
  timers.merge(posted_);
}

bool Mailbox::may_sleep() {
  const std::lock_guard lock(mutex_);
  if (!waiting_.empty() || !posted_.empty()) return false;
  driver_ = State::kAsleep;
  return true;
}

}  // namespace stampede
