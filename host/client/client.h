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

  // Throws std::runtime_error, with a line for the user. It does not wait for the cluster.
  explicit Client(const ClientOptions& options, Driver driver = Driver::kOwnThread);
  // Fails the operations that are still open, on the calling thread.
  ~Client();

  // Calls `done` exactly once: before returning, if the client is closed or its queue is full.
  void submit(Access access, Bytes operation, Callback done);

  // For Driver::kCaller. Waits up to `max_wait_us` for something to do, and does it. Returns how
  // long the caller may stay away unless fd() becomes readable, which may be kNever.
  Micros poll(Micros max_wait_us = 0);
  int fd() const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

// What an outcome other than kOk means to the user.
Error explain(Outcome outcome, Access access, const ClientStatus& status);

}  // namespace stampede
