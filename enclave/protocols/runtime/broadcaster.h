// Broadcasts through the sequencer to the replicas that it is seen to reach, and to the others one
// by one. Beacons go along, and their answers come back directly.
#pragma once

#include "enclave/protocols/common/core.h"
#include "enclave/wire/runtime_messages.h"

namespace stampede {

class Broadcaster {
 public:
  explicit Broadcaster(Core& core) : core_(core) {}

  void send(ByteView message) {
    if (core_.config.cluster.use_sequencer && core_.now() >= next_beacon_at_) send_beacon();
    if (reached_ != 0) {
      core_.shield.to_all().add_fields(Rest{message});
      core_.counters.add(Counter::broadcasts_sequenced);
    }
    const unsigned rest = core_.others() & ~reached_;
    for (const MemberIndex to : Each{rest}) core_.shield.to_peer(to).add_fields(Rest{message});
    if (rest != 0) core_.counters.add(Counter::broadcasts_direct);
  }

  void on(MemberIndex from, const Beacon& beacon) { core_.send(from, BeaconSeen{beacon.sent_at}); }
  void on(MemberIndex from, const BeaconSeen& seen) {
    if (seen.echo < beacon_before_at_) return;
    missed_[from] = 0;
    reached_ |= bit(from);
  }

 private:
  static constexpr uint32_t kMissesAllowed = 2;

  void send_beacon() {
    for (const MemberIndex index : Each{reached_}) {
      if (missed_[index]++ >= kMissesAllowed) reached_ &= ~bit(index);
    }
    core_.shield.to_all().add(Beacon{core_.now()});
    beacon_before_at_ = std::exchange(beacon_at_, core_.now());
    next_beacon_at_ = core_.now() + std::max(core_.tuning.heartbeat_us, core_.timing.retry());
  }

  Core& core_;
  MemberSet reached_ = 0;
  std::array<uint32_t, kMaxPlaces> missed_{};  // Beacons since the last that it answered.
  Micros beacon_at_ = 0;
  Micros beacon_before_at_ = 0;
  Micros next_beacon_at_ = 0;
};

}  // namespace stampede
