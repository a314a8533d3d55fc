// One simulated cluster with its network, its clients and its checks. The random simulator and the
// scripted scenarios both play their faults on it.
#pragma once

#include "sim/client.h"
#include "sim/host.h"

namespace stampede::sim {

class World {
 public:
  // `trace` may be null.
  World(uint64_t seed, const Plan& settings, std::FILE* trace);

  // With a new session, and an id and address of its own.
  ClientConfig new_client_config();
  Client& add_client(const ClientConfig& config);
  Client& add_client() { return add_client(new_client_config()); }
  // Stops `old`, and starts a process with its id, key and address, and the present members.
  Client& restart_client(Client& old, const WriteMark& seen);

  // Enrols and starts a newcomer, which does not vote yet.
  Host& add_host();
  // The hosts that have not been removed.
  std::vector<Host*> members();

  // The running enclave that leads the highest view, or null.
  ReplicaProcess* leader() const;
  Host& host_of(const ReplicaProcess& enclave);

  // How many members may have lost state at once: the least M in play, less the early
  // acknowledgers. In memory any number is safe, but past this one the cluster never serves again.
  size_t state_loss_budget() const;
  size_t state_loss_budget(const Roster& roster) const;
  size_t hosts_that_lost_state() const;
  bool may_lose_state(const Host& host) const;

  // Ends every fault that still lasts, and starts every enclave that is down.
  void heal();
  // Once healed, all of these must happen. They throw a Violation otherwise.
  void await_control_plane();
  void await_progress();
  void await_sequenced_path();
  void await_convergence();
  // All of the above, and then the check of the whole history.
  void finish();
  // For a cluster that may never serve again.
  void check_history_so_far();

  // Runs until `done`, which a healthy cluster must reach.
  void await(const char* what, const std::function<bool()>& done);

  // Stops every enclave, so that the tally has their counters.
  const Tally& final_tally();

  const Plan plan;
  Scheduler scheduler;
  ControlPlane control_plane;
  Wiretap wiretap;
  Fabric fabric;
  Auditors auditors;
  History history;
  Sequencer sequencer;
  std::deque<Host> hosts;
  std::deque<Client> clients;

  bool control_plane_up = true;
  bool sequencer_up = true;  // While it is not, it gets no new epoch.

 private:
  void poll();
  void steer();
  void mend_chain();
  void read_every_register();
  Digest check_history(bool whole);
  [[noreturn]] void stuck(const char* what);

  uint32_t client_ids_ = 0;
  size_t smallest_commit_;  // Of any roster so far.
  uint64_t steered_serial_ = 0;
  Micros steered_since_ = 0;
};

}  // namespace stampede::sim
