#include "host/transport/poller.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <ctime>

namespace stampede {
namespace {

constexpr Micros kSecond = 1'000'000;
constexpr uint64_t kTimerFlag = uint64_t{1} << 32;  // Beyond the caller's flags.

void add(int epoll, int fd, uint32_t events, uint64_t flag) {
  epoll_event event{};
  event.events = events;
  event.data.u64 = flag;
  or_throw(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event), "cannot watch a descriptor");
}

}  // namespace

Micros monotonic_us() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<Micros>(time.tv_sec) * kSecond + static_cast<Micros>(time.tv_nsec) / 1000;
}

Poller::Poller()
    : epoll_(or_throw(epoll_create1(EPOLL_CLOEXEC), "cannot make an epoll set")),
      timer_(or_throw(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "cannot make a timer")) {
  // Edge-triggered, so that an expiry needs no read().
  add(epoll_.get(), timer_.get(), EPOLLIN | EPOLLET, kTimerFlag);
}

void Poller::watch(int fd, Flags flag) { add(epoll_.get(), fd, EPOLLIN, flag); }

Poller::Flags Poller::wait(Micros now, Micros deadline) {
  const bool sleeps = deadline > now;
  if (sleeps && deadline < armed_for_) {
    itimerspec setting{};
    setting.it_value.tv_sec = static_cast<time_t>(deadline / kSecond);
    setting.it_value.tv_nsec = static_cast<int64_t>(deadline % kSecond * 1000);
    timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
    armed_for_ = deadline;
  }
  std::array<epoll_event, 16> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), sleeps ? -1 : 0);
  uint64_t ready = 0;
  for (int i = 0; i < count; ++i) ready |= events[i].data.u64;
  if ((ready & kTimerFlag) != 0) armed_for_ = kNever;
  return static_cast<Flags>(ready);
}

}  // namespace stampede
