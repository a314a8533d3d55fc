// The machine of one replica, in the hands of its operator.
#pragma once

#include "sim/control_plane.h"
#include "sim/replica_process.h"

namespace stampede::sim {

class Host {
 public:
  // It starts the first incarnation.
  Host(Scheduler& scheduler, Fabric& fabric, Auditors& auditors, ControlPlane& control_plane,
       const Plan& plan, ReplicaId id);

  ReplicaProcess& newest() const { return *enclaves_.back(); }
  ReplicaProcess* operator->() const { return &newest(); }
  const std::vector<std::unique_ptr<ReplicaProcess>>& enclaves() const { return enclaves_; }

  // These act on the newest enclave. Older ones that still run have disks and power of their own.
  void kill();
  void lose_power();
  ReplicaProcess& restart();

  // These count against M. So does every kill, if the cluster is in memory.
  ReplicaProcess& restart_on(SimulatedDisk disk);
  // The new enclave gets a place of its own in the network, and the old one keeps running.
  ReplicaProcess& clone_on(SimulatedDisk disk);
  ReplicaProcess& clone() { return clone_on(newest().disk); }
  // The host counts from now until an enclave that it starts later is the newest, and installs.
  void lose_state();

  bool has_lost_state() const;
  // One that is not gets no further enclave, and those that it has may run on.
  bool is_member() const { return control_plane_.is_member(id_); }

  bool withholds = false;  // It passes nothing between its enclave and the control plane.

 private:
  ReplicaProcess& start(SimulatedDisk disk, Places place);

  Scheduler& scheduler_;
  Fabric& fabric_;
  Auditors& auditors_;
  ControlPlane& control_plane_;
  const Plan& plan_;
  ReplicaId id_;
  std::vector<std::unique_ptr<ReplicaProcess>> enclaves_;
  std::optional<size_t> enclaves_at_loss_;
};

}  // namespace stampede::sim
