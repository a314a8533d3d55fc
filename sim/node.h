// A simulated process: it has a clock and a socket buffer, and runs when either gives it cause.
#pragma once

#include <memory>

#include "sim/scheduler.h"

namespace stampede::sim {

using Packet = std::shared_ptr<const Bytes>;

// A set of places in the network, one bit each. A process that restarts keeps its place.
using Places = uint64_t;
constexpr Places kEverywhere = ~Places{0};

class Fabric;

// A node outlives its run's actions: once stopped it stays, and does nothing.
class Node : public Network {
 public:
  Node(Scheduler& scheduler, Fabric& fabric, std::string name, Places place);

  const std::string& name() const { return name_; }
  Places place() const { return place_; }
  bool alive() const { return alive_; }
  bool paused() const { return paused_; }

  void send(Peer to, ByteView packet) final;
  void deliver(Packet packet);

  void pause();
  void resume();
  virtual void stop();

  // Its clock gains `rate` microseconds for each real one: 0 freezes it.
  void set_clock_rate(uint64_t rate);
  void jump_clock(int64_t micros);
  bool clock_ran_ahead() const { return clock_ran_ahead_; }

 protected:
  virtual void receive(ByteView packet, Micros now) = 0;
  // Returns the time on its own clock by which it wants the next call.
  virtual Micros step(Micros now) = 0;

  Micros clock() const { return clock_base_ + clock_rate_ * (scheduler_.now() - clock_since_); }
  void wake_at(Micros real_time);
  void wake() { wake_at(scheduler_.now()); }
  void note(std::string_view what) const { scheduler_.note(name_, what); }

  Scheduler& scheduler_;
  Fabric& fabric_;

 private:
  void run();

  std::string name_;
  Places place_;
  bool alive_ = true;
  bool paused_ = false;
  std::vector<Packet> inbox_;
  Micros next_run_ = kNever;
  Micros clock_base_;
  Micros clock_since_;
  uint64_t clock_rate_ = 1;
  bool clock_ran_ahead_ = false;
};

}  // namespace stampede::sim
