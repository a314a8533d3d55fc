// Strikes a world with random faults, of a few kinds that are drawn for each run.
#pragma once

#include "sim/rogue.h"
#include "sim/workload.h"

namespace stampede::sim {

class Nemesis {
 public:
  Nemesis(World& world, Workload& workload);

  // Ends the faults that World::heal() does not know of, and strikes no more.
  void stop();

  // Whether a cluster in memory has lost so many replicas that it may never serve again.
  bool cluster_lost() const { return cluster_lost_; }

 private:
  using Fault = void (Nemesis::*)();

  void schedule_strike();
  void strike();
  // Runs `action` after `delay`, unless the faults have stopped by then.
  void later(Micros delay, std::function<void()> action);
  Micros duration();
  Host& victim();
  Node& any_process();
  Places any_places();
  void count(Event event) { world_.scheduler.tally.add(event); }

  // nemesis_network.cc
  void storm();
  void partition();
  void isolate_enclave();
  void cut_one_way();
  void flood_junk();
  void skip_stamps();
  void reset_counter();
  void exhaust_counter();
  void equivocate();
  void censor();
  void kill_sequencer();
  void kill_control_plane();
  void misbehave();
  void burst() { workload_.burst(); }
  void restart_client() { workload_.restart_client(); }
  void lift_later(Fabric::Rule rule);

  // nemesis_hosts.cc
  void pause();
  void upset_clock();
  void restart();
  void lose_power();
  void lose_all_power();
  void clone();
  void roll_back();
  void damage_disk();
  void fill_disk();
  void fail_disk();
  void fake_disk();
  void change_host_memory();
  void request_snapshot();
  bool may_kill(const Host& host);
  Host* host_within_budget();
  void restart_later(Host& host, Micros delay);
  void archive_disk();
  SimulatedDisk old_disk(Host& host);
  void mend_disk_later(Host& host);

  // nemesis_operator.cc
  void rotate_keys() { world_.control_plane.rotate_keys(); }
  void move_leader();
  void withhold_directives();
  void change_members();

  World& world_;
  Workload& workload_;
  Rng& rng_;
  Rogue rogue_;
  std::vector<Fault> faults_;
  Micros mean_pause_us_;
  bool reckless_;  // It may take more replicas than a cluster in memory can lose.
  bool cluster_lost_ = false;
  bool stopped_ = false;
  bool in_ambush_ = false;
  unsigned clones_ = 0;
  std::map<ReplicaId, std::vector<SimulatedDisk>> archive_;
  std::vector<ReplicaProcess*> tainted_;  // Lied to by their disk or memory: they must restart.
};

}  // namespace stampede::sim
