#include "host/client/client.h"

#include <atomic>
#include <thread>

#include "host/client/connection.h"
#include "host/client/mailbox.h"

namespace stampede {

class Client::Engine : private CompletionSink {
 public:
  Engine(const ClientOptions& options, Driver driver)
      : connection_(options, *this),
        mailbox_(options.core.max_queued_operations, options.core.max_queued_bytes) {
    connection_.watch(mailbox_.fd());
    if (driver == Driver::kOwnThread) thread_ = std::thread([this] { run(); });
  }

  void close() {
    if (connection_.forked()) return;
    const Error reason{Cause::kClosed, Effect::kNone, "the client was closed"};
    stopping_ = true;
    mailbox_.close(reason);
    if (thread_.joinable()) thread_.join();
    fail_all(reason);
  }

  void submit(Submission submission) {
    if (connection_.forked()) {
      return submission.done(Error{Cause::kClosed, Effect::kNone,
                                   "this client belongs to the parent process: make a new one"});
    }
    if (std::optional<Error> refusal = mailbox_.push(submission)) submission.done(*refusal);
  }

  void post(Task task, Micros delay_us) {
    if (connection_.forked()) return;
    mailbox_.post(delay_us == 0 ? 0 : monotonic_us() + delay_us, std::move(task));
  }

  void on_write_after(Slot slot, Task task) {
    awaited_after_ = slot;
    on_write_ = std::move(task);
  }

  Micros poll(Micros max_wait_us) {
    if (connection_.forked() || stopping_) return kNever;
    const Micros now = monotonic_us();
    connection_.wait(std::min(deadline_, now + std::min(max_wait_us, kNever - now)));
    mailbox_.wake_up();
    connection_.receive();
    run_tasks();
    start_submitted();
    connection_.listen(on_write_ != nullptr);
    deadline_ = connection_.send();
    if (!timers_.empty()) deadline_ = std::min(deadline_, timers_.begin()->first);
    if (!mailbox_.may_sleep()) deadline_ = 0;
    return deadline_ == kNever ? kNever : deadline_ - std::min(deadline_, connection_.now());
  }

  const Connection& connection() const { return connection_; }
  const Counts& counts() const { return counts_; }

 private:
  struct Open {
    Access access{};
    Callback done;  // Empty in a free entry.
  };

  void run() {
    try {
      while (!stopping_) poll(kNever);
    } catch (const std::system_error& error) {
      const Error reason{Cause::kClosed, Effect::kNone,
                         std::string("the client failed: ") + error.what()};
      mailbox_.close(reason);
      fail_all(reason);
    }
  }

  void run_tasks() {
    mailbox_.take(timers_);
    while (!timers_.empty() && timers_.begin()->first <= connection_.now()) {
      timers_.extract(timers_.begin()).mapped()();
    }
    if (on_write_ && connection_.status().seen.slot > awaited_after_) {
      std::exchange(on_write_, nullptr)();
    }
  }

  void start_submitted() {
    mailbox_.take(batch_);
    for (Submission& submission : batch_) {
      if (free_tags_.empty()) {
        free_tags_.push_back(open_.size());
        open_.emplace_back();
      }
      const uint64_t tag = free_tags_.back();
      free_tags_.pop_back();
      open_[tag] = {submission.access, std::move(submission.done)};
      const Outcome outcome = connection_.submit(tag, submission.access, submission.operation);
      if (outcome != Outcome::kOk) complete({tag, outcome});
    }
    batch_.clear();
  }

  void complete(const Completion& completion) override {
    const Open open = std::exchange(open_[completion.tag], {});
    free_tags_.push_back(completion.tag);
    if (completion.outcome == Outcome::kOk) {
      ++(completion.fast ? counts_.fast : counts_.slow);
      return open.done(completion.result);
    }
    ++counts_.failed;
    open.done(explain(completion.outcome, open.access, connection_.status()));
  }

  void fail_all(const Error& reason) {
    const Error undecided{reason.cause, Effect::kUndecided,
                          "the write is undecided: " + reason.message};
    for (const Open& open : std::exchange(open_, {})) {
      if (open.done) open.done(open.access == Access::kWrite ? undecided : reason);
    }
    mailbox_.take(batch_);
    for (const Submission& unsent : std::exchange(batch_, {})) unsent.done(reason);
  }

  Connection connection_;
  Mailbox mailbox_;
  std::atomic<bool> stopping_{false};

  // Only the driver touches these.
  std::vector<Open> open_;  // By tag.
  std::vector<uint64_t> free_tags_;
  std::vector<Submission> batch_;
  Timers timers_;
  Task on_write_;
  Slot awaited_after_{};
  Micros deadline_ = 0;
  Counts counts_;

  std::thread thread_;
};

Client::Client(const ClientOptions& options, Driver driver)
    : id_(options.core.client), engine_(std::make_unique<Engine>(options, driver)) {}

Client::~Client() {
  close();
  // In a child the thread is gone, and may have left any member locked or half changed.
  if (forked()) static_cast<void>(engine_.release());
}

void Client::close() { engine_->close(); }

bool Client::forked() const { return engine_->connection().forked(); }

void Client::post(Task task, Micros delay_us) { engine_->post(std::move(task), delay_us); }

ClientStatus Client::status() const { return engine_->connection().status(); }

Client::Counts Client::counts() const { return engine_->counts(); }

void Client::on_write_after(Slot slot, Task task) {
  engine_->on_write_after(slot, std::move(task));
}

void Client::submit(Access access, Bytes operation, Callback done) {
  engine_->submit({access, std::move(operation), std::move(done)});
}

Micros Client::poll(Micros max_wait_us) { return engine_->poll(max_wait_us); }

int Client::fd() const { return engine_->connection().fd(); }

Error explain(Outcome outcome, Access access, const ClientStatus& status) {
  STAMPEDE_CHECK(outcome != Outcome::kOk);
  Error error;
  if (outcome == Outcome::kTooLarge) {
    error = {Cause::kTooLarge, Effect::kNone, "the request is too large: the limit is 1.5 MiB"};
  } else if (outcome == Outcome::kOverloaded) {
    error = {Cause::kOverloaded, Effect::kNone, "overloaded: too many operations are waiting"};
  } else if (outcome == Outcome::kRolledBack) {
    error = {Cause::kRolledBack, Effect::kNone,
             "rollback detected: the cluster lacks a write that this client saw committed"};
  } else if (outcome == Outcome::kDenied) {
    error = {Cause::kDenied, Effect::kNone,
             "permission denied: this client has no grant that the service can enforce"};
  } else if (!status.heard) {
    error = {
        Cause::kNoAnswer, Effect::kNone,
        "no replica answered: the cluster is down or out of reach, or the key is wrong or revoked"};
  } else {
    error = {Cause::kUnavailable, Effect::kNone,
             "the cluster gave no result in time; `stampede status` says what it waits for"};
  }
  if (access == Access::kWrite) {
    const bool undecided = outcome == Outcome::kUndecided || outcome == Outcome::kRolledBack;
    if (undecided) error.effect = Effect::kUndecided;
    error.message +=
        undecided ? " (the write is undecided: it may have happened)" : " (nothing was written)";
  }
  return error;
}

}  // namespace stampede
