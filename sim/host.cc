#include "sim/host.h"

namespace stampede::sim {

Host::Host(Scheduler& scheduler, Fabric& fabric, Auditors& auditors, ControlPlane& control_plane,
           const Plan& plan, ReplicaId id)
    : scheduler_(scheduler),
      fabric_(fabric),
      auditors_(auditors),
      control_plane_(control_plane),
      plan_(plan),
      id_(id) {
  start(SimulatedDisk(scheduler.rng.next(), plan.disk), fabric.new_place());
}

void Host::kill() {
  if (plan_.in_memory()) lose_state();
  newest().stop();
}

void Host::lose_power() {
  kill();
  scheduler_.note(newest().name(), "loses power");
  newest().disk.lose_power();
}

ReplicaProcess& Host::restart() {
  kill();
  return start(newest().disk, newest().place());
}

ReplicaProcess& Host::restart_on(SimulatedDisk disk) {
  kill();
  lose_state();
  scheduler_.note(newest().name(), "has its disk replaced");
  return start(std::move(disk), newest().place());
}

ReplicaProcess& Host::clone_on(SimulatedDisk disk) {
  lose_state();
  scheduler_.note(newest().name(), "is cloned");
  return start(std::move(disk), fabric_.new_place());
}

void Host::lose_state() { enclaves_at_loss_ = enclaves_.size(); }

bool Host::has_lost_state() const {
  return enclaves_at_loss_ && !(enclaves_.size() > *enclaves_at_loss_ && newest().has_installed());
}

ReplicaProcess& Host::start(SimulatedDisk disk, Places place) {
  if (!is_member()) return newest();
  if (!has_lost_state()) enclaves_at_loss_.reset();
  if (!enclaves_.empty()) auditors_.commits.enclave_restarted();
  disk.kill_process();
  // A disk lies to one enclave only, and what it faked is lost now or never.
  if (disk.behavior.faked_sync > 0 || disk.behavior.lie > 0) {
    disk.lose_power();
    disk.behavior = plan_.disk;
  }
  enclaves_.push_back(std::make_unique<ReplicaProcess>(scheduler_, fabric_, auditors_,
                                                       control_plane_.provision(id_), plan_.store,
                                                       std::move(disk), place));
  return newest();
}

}  // namespace stampede::sim
