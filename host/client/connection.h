// One session with a cluster: the client's core, joined to a socket, a clock and the seen file.
//
// One thread uses it. A turn of that thread's loop is send(), wait(), receive(),
// with submit() anywhere between and from inside a completion.
#pragma once

#include "host/client/fork_guard.h"
#include "host/client/options.h"
#include "host/client/seen_file.h"
#include "host/transport/poller.h"

namespace stampede {

class Connection {
 public:
  // Throws std::runtime_error, with a line for the user. It sends nothing yet.
  Connection(const ClientOptions& options, CompletionSink& sink);
  Connection(const Connection&) = delete;
  // Operations that are still open never complete.
  ~Connection();

  // As ClientCore::submit(). The timeout counts from now().
  Outcome submit(uint64_t tag, Access access, ByteView operation) {
    return core_.submit(tag, access, operation, now_);
  }

  // Sends what is waiting, retries, and times out. Returns the time by which to receive() and
  // send() again. Throws std::logic_error in a forked child.
  Micros send();
  // Sleeps until a packet arrives, a watched descriptor is readable, or about `deadline`. True if
  // a watched one is.
  bool wait(Micros deadline);
  void receive();

  void listen(bool on) { core_.listen(on); }
  void watch(int fd) { poller_.watch(fd, kWatched); }
  // Readable when wait() would not sleep.
  int fd() const { return poller_.fd(); }

  // The monotonic clock, as read for the last call or the last packet.
  Micros now() const { return now_; }
  ClientStatus status() const { return core_.status(); }
  const TransportCounters& transport_counters() const { return transport_->counters(); }
  bool forked() const { return fork_guard_.forked(); }

 private:
  static constexpr Poller::Flags kPacket = 1;
  static constexpr Poller::Flags kWatched = 2;

  ClientConfig new_session(const ClientOptions& options) const;
  void save_seen() noexcept;

  ForkGuard fork_guard_;
  std::optional<SeenFile> seen_file_;
  std::unique_ptr<Transport> transport_;
  ClientCore core_;
  Poller poller_;
  Micros now_ = monotonic_us();
  Slot saved_slot_ = core_.status().seen.slot;
  Micros next_save_ = 0;
};

}  // namespace stampede
