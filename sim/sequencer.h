// A simulated sequencer that stamps with the real code, and lies when it is told to.
#pragma once

#include "enclave/config.h"
#include "sim/fabric.h"

namespace stampede::sim {

// Replicas by their position in the control plane's table, one bit each.
using Audience = uint32_t;
constexpr Audience kAllReplicas = ~Audience{0};

class Sequencer final : public Node {
 public:
  Sequencer(Scheduler& scheduler, Fabric& fabric);

  void program(Epoch epoch, const Key& key, const Table& members);
  Epoch epoch() const { return epoch_; }
  bool needs_new_epoch() const;

  void crash();  // It forgets its epoch, and drops every packet until it is programmed again.
  void set_next_number(uint64_t number) { next_.assign(members_.size(), number); }
  uint64_t next_number() const {
    return next_.empty() ? 1 : *std::max_element(next_.begin(), next_.end());
  }

  // Gives `packet` the next number of each replica in `audience`. The others see no gap, so they
  // will take another packet for that number.
  void stamp(ByteView packet, Audience audience);

  // Gives all replicas the same next number again.
  void end_stories() { set_next_number(next_number()); }

  // Chances for each packet.
  double skip = 0;
  double equivocate = 0;
  // If set, names who gets each packet.
  std::function<Audience(ByteView)> steer;

 private:
  void receive(ByteView packet, Micros now) override;
  Micros step(Micros /*now*/) override { return kNever; }
  void tell_two_stories(ByteView first, ByteView second);

  std::vector<Member> members_;
  Epoch epoch_{};
  Key key_{};
  std::vector<uint64_t> next_;  // For each member. An honest sequencer keeps them equal.
  Bytes withheld_;              // Waits for a second packet to be confused with.
};

}  // namespace stampede::sim
