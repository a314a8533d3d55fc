// Sleeps until a descriptor is readable or a deadline passes, in one system call as a rule.
//
// Setting a kernel timer can cost as much as a packet. So the timer is set only when the deadline
// moves earlier, and wait() may return before the deadline with nothing ready.
#pragma once

#include "enclave/wire/ids.h"
#include "host/transport/descriptor.h"

namespace stampede {

// The monotonic clock, on which deadlines are set.
Micros monotonic_us();

class Poller {
 public:
  // A set of the caller's own flags, one bit for each kind of descriptor.
  using Flags = uint32_t;

  Poller();

  // Closing `fd` ends the watch.
  void watch(int fd, Flags flag);

  // The flags of the readable descriptors. It does not sleep if `deadline` is at most `now`, and
  // kNever means no deadline.
  Flags wait(Micros now, Micros deadline);

  // Readable when wait() would not sleep, for an outer loop to watch.
  int fd() const { return epoll_.get(); }

 private:
  Descriptor epoll_;
  Descriptor timer_;
  Micros armed_for_ = kNever;
};

}  // namespace stampede
