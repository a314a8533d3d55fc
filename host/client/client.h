// The asynchronous client of any service: operations go in as bytes, and results come out as bytes.
//
// Any thread may call submit(). Callbacks run one at a time on the thread that drives the client,
// which is its own or the caller's. They may submit more, but must not throw, wait for another
// result, or destroy the client. Operations that are open together may take effect in any order.
//
// After fork() the child must make a client of its own. The inherited one refuses every operation,
// and is safe to destroy.
#pragma once

#include <functional>

#include "host/client/error.h"
#include "host/client/options.h"

namespace stampede {

enum class Driver : uint8_t {
  kOwnThread,
  kCaller,  // No thread is started. One of the caller's calls poll().
};

class Client {
 public:
  // The bytes are valid only during the call.
  using Callback = std::function<void(Result<ByteView>)>;

  using Task = std::function<void()>;

  // Operations, by how they ended.
  struct Counts {
    uint64_t fast = 0;  // Committed in one round trip.
    uint64_t slow = 0;
    uint64_t failed = 0;
  };

  // Throws std::runtime_error, with a line for the user. It does not wait for the cluster.
  explicit Client(const ClientOptions& options, Driver driver = Driver::kOwnThread);
  ~Client();

  // Fails the operations that are still open, on the calling thread, and drops the posted tasks.
  // The destructor does it too. Not from a callback.
  void close();
  bool forked() const;
  ClientId id() const { return id_; }

  // Calls `done` exactly once: before returning, if the client is closed or its queue is full.
  void submit(Access access, Bytes operation, Callback done);

  // Runs `task` like a callback, after `delay_us` at the earliest. Any thread may call it.
  void post(Task task, Micros delay_us = 0);

  // These three are only for the thread that drives the client.
  ClientStatus status() const;
  Counts counts() const;
  // Runs `task` once any client's write has committed after `slot`. It replaces the task given
  // before, and may be empty. Call it from a callback or a task.
  void on_write_after(Slot slot, Task task);

  // For Driver::kCaller. Waits up to `max_wait_us` for something to do, and does it. Returns how
  // long the caller may stay away unless fd() becomes readable, which may be kNever.
  Micros poll(Micros max_wait_us = 0);
  int fd() const;

 private:
  class Engine;
  const ClientId id_;
  std::unique_ptr<Engine> engine_;
};

// What an outcome other than kOk means to the user.
Error explain(Outcome outcome, Access access, const ClientStatus& status);

}  // namespace stampede
