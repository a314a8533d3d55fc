// The bounded queue through which any thread hands operations to the one that drives a client.
//
// A push makes a system call only when the driver has said that it may sleep.
#pragma once

#include <mutex>

#include "host/client/client.h"
#include "host/transport/descriptor.h"

namespace stampede {

struct Submission {
  Access access{};
  Bytes operation;
  Client::Callback done;
};

using Timers = std::multimap<Micros, Client::Task>;

class Mailbox {
 public:
  Mailbox(size_t max_operations, size_t max_bytes);

  // Moves from `submission`, unless it returns an error.
  std::optional<Error> push(Submission& submission);
  void post(Micros due, Client::Task task);
  // Refuses every later push with `reason`, and wakes the driver.
  void close(const Error& reason);

  // The driver's side. It is awake from wake_up() until may_sleep() returns true, and after that
  // the next push makes fd() readable.
  void wake_up();
  void take(std::vector<Submission>& empty);
  void take(Timers& timers);
  bool may_sleep();
  int fd() const { return bell_.get(); }

 private:
  void ring();

  const size_t max_operations_;
  const size_t max_bytes_;
  const Descriptor bell_;

  std::mutex mutex_;
  std::vector<Submission> waiting_;
  size_t waiting_bytes_ = 0;
  Timers posted_;
  std::optional<Error> closed_;
  enum class State : uint8_t { kAwake, kAsleep, kRung } driver_ = State::kAsleep;
};

}  // namespace stampede
