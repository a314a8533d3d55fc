// Flow control: how many requests may be open, and how long to wait for one.
#pragma once

#include "enclave/protocols/round_trip.h"

namespace stampede {

class Pacing {
 public:
  size_t window() const { return static_cast<size_t>(window_); }
  void measured(Micros round_trip) { round_trip_.add(round_trip); }

  // Answers come so soon that little can be queued at the replicas.
  bool quick() const { return round_trip_.mean() != 0 && round_trip_.mean() < kQuickUs; }

  void answered(size_t open) {
    silences_ = 0;
    if (++answers_ >= window()) begin_round();
    // A window that is not in use has not been tested.
    if (2 * open < window()) return;
    window_ = std::min(kMaxWindow, window_ + (cautious_ ? kGrowthPerRound / window_ : 1));
  }

  // Links lose packets without being full, so only the loss of a good part of a window counts.
  // `share` is how much of one answer is missing.
  void lost(double share = 1) {
    losses_ += share;
    if (losses_ > 2 + window_ / 4) shrink();
  }

  // Nothing at all has come for silence_us().
  void silence() {
    if (++silences_ >= 2) shrink();
  }
  uint32_t silences() const { return silences_; }

  // Short enough that a client is back soon after a failover; longer once the outage has lasted.
  Micros silence_us() const {
    const Micros first = std::max(kMinSilenceUs, round_trip_.upper() + round_trip_.mean());
    const Micros limit = silences_ < kSilencesInFailover ? kFailoverRetryUs : kOutageRetryUs;
    return std::max(first, std::min(first << std::min(silences_, 8U), limit));
  }

  // For a request that a later one has overtaken, and so was lost or reordered.
  Micros overtaken_us() const { return std::max(kMinOvertakenUs, round_trip_.mean() * 3 / 2); }

 private:
  static constexpr double kMinWindow = 4;
  // More only lengthens queues, until they no longer fit the caches.
  static constexpr double kMaxWindow = 288;
  static constexpr double kGrowthPerRound = 8;
  static constexpr Micros kQuickUs = 10'000;
  static constexpr Micros kMinSilenceUs = 10'000;
  static constexpr Micros kMinOvertakenUs = 1'000;
  static constexpr Micros kFailoverRetryUs = 20'000;
  static constexpr Micros kOutageRetryUs = 200'000;
  static constexpr uint32_t kSilencesInFailover = 50;

  void shrink() {
    window_ = std::max(kMinWindow, window_ / 2);
    cautious_ = true;
    begin_round();
  }
  void begin_round() {
    answers_ = 0;
    losses_ = 0;
  }

  RoundTrip round_trip_;
  double window_ = 32;
  bool cautious_ = false;
  size_t answers_ = 0;  // In this round of one window.
  double losses_ = 0;
  uint32_t silences_ = 0;
};

}  // namespace stampede
