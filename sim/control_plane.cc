#include "sim/control_plane.h"

#include "enclave/protocols/quorum.h"

namespace stampede::sim {

ControlPlane::ControlPlane(Scheduler& scheduler, const Plan& plan)
    : scheduler_(scheduler), plan_(plan) {
  Rng& rng = scheduler.rng;
  secrets_ = {rng.draw<Key>(), rng.draw<Key>(), rng.draw<Key>(), rng.draw<Key>()};
  for (uint32_t i = 0; i < Quorum(plan.cluster).replicas(); ++i) {
    members_.push_back({{}, ReplicaId{plan.first_id + i * plan.id_step}, Incarnation{1}});
    disk_keys_.push_back(rng.draw<Key>());
    started_.push_back(false);
  }
}

ReplicaConfig ControlPlane::provision(size_t index) {
  Member& member = members_[index];
  std::optional<WriteMark> first_view;
  if (started_[index]) {
    member.incarnation = Incarnation{raw(member.incarnation) + 1};
  } else {
    first_view.emplace();
  }
  started_[index] = true;
  ReplicaConfig config{plan_.cluster, secrets_,   member.id,   members_,
                       first_view,    witnessed_, plan_.tuning};
  config.secrets.disk = disk_keys_[index];
  if (const char* error = config_error(config)) throw std::invalid_argument(error);
  return config;
}

void ControlPlane::issue_epoch(Sequencer& sequencer) {
  scheduler_.tally.add(Event::epochs_issued);
  epoch_ = Epoch{raw(epoch_) + 1};
  sequencer.program(epoch_, stamp_key(secrets_, plan_.cluster.group, epoch_));
}

void ControlPlane::record_witness(const ReplicaStatus& status) {
  if (status.witness.slot <= witnessed_.slot) return;
  if (status.witness_proof != witness_proof(secrets_, status.witness)) {
    return scheduler_.unsafe("a replica's witness has a wrong proof");
  }
  witnessed_ = status.witness;
}

}  // namespace stampede::sim
