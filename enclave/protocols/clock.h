// The host's time, and the earliest moment at which anything wants to run again.
#pragma once

#include <algorithm>
#include <utility>

#include "enclave/wire/ids.h"

namespace stampede {

class Clock {
 public:
  // Time never runs backwards here, is never 0, and stays far from overflow.
  void set(Micros now) { now_ = std::max(now_, std::min<Micros>(now, kNever / 4)); }
  Micros now() const { return now_; }

  void wake_at(Micros time) { wake_ = std::min(wake_, time); }
  void wake_now() { wake_at(now_); }

  // Whether `time` has come. If it has not, asks to be woken then.
  bool reached(Micros time) {
    if (now_ < time) wake_at(time);
    return now_ >= time;
  }

  Micros take_wake() { return std::exchange(wake_, kNever); }

 private:
  Micros now_ = 1;
  Micros wake_ = kNever;
};

}  // namespace stampede
