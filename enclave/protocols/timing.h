// Timeouts that follow measured round trips.
#pragma once

#include "enclave/config.h"
#include "enclave/protocols/round_trip.h"
#include "enclave/shield/incarnations.h"

namespace stampede {

class Timing {
 public:
  // `peers_needed` other replicas make a quorum with this one.
  Timing(const Tuning& tuning, size_t peers_needed)
      : tuning_(tuning), peers_needed_(peers_needed) {}

  void set_peers_needed(size_t count) { peers_needed_ = count; }

  void measured(MemberIndex peer, Micros sent_at, Micros now) {
    if (sent_at == 0 || sent_at > now) return;
    peers_[peer].add(now - sent_at);
    // One slow or hostile peer must not slow down what a quorum can do without it.
    std::array<Micros, kMaxPlaces> uppers{};
    size_t count = 0;
    for (const RoundTrip& trip : peers_) {
      if (trip.upper() != 0) uppers[count++] = trip.upper();
    }
    std::sort(uppers.begin(), uppers.begin() + count);
    round_trip_ = uppers[std::clamp<size_t>(peers_needed_, 1, count) - 1];
  }
  // A follower measures nothing: its leader tells it.
  void told(Micros round_trip) { round_trip_ = std::min(round_trip, RoundTrip::kLongest); }

  Micros round_trip(MemberIndex peer) const { return peers_[peer].upper(); }
  // Until a question is asked again.
  Micros retry() const { return 2 * std::max(round_trip_, 2 * tuning_.reorder_us); }
  // The same, but less often once the question has been open for long.
  Micros retry_after(Micros waited) const {
    return std::max(retry(), std::min(waited / 4, tuning_.idle_heartbeat_us / 2));
  }
  // Until silence means failure.
  Micros timeout() const { return timeout_for(round_trip_); }
  Micros timeout(MemberIndex peer) const { return timeout_for(round_trip(peer)); }
  // Until a lack of progress means failure. A busy disk can take many timeouts over one sync.
  Micros stall() const { return timeout() + 19 * tuning_.min_timeout_us; }
  // A timeout that doubles with each failure, up to a few seconds.
  Micros backoff(uint32_t failures) const {
    return std::min(timeout() << std::min(failures, 6U), timeout() + 63 * tuning_.min_timeout_us);
  }

 private:
  Micros timeout_for(Micros round_trip) const {
    return std::max(tuning_.min_timeout_us, 2 * round_trip);
  }

  const Tuning& tuning_;
  size_t peers_needed_;
  std::array<RoundTrip, kMaxPlaces> peers_;
  Micros round_trip_ = 0;
};

}  // namespace stampede
