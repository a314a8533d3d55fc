// A simulated control plane: it numbers incarnations and epochs, and keeps the witness.
#pragma once

#include "enclave/status.h"
#include "sim/plan.h"
#include "sim/sequencer.h"

namespace stampede::sim {

class ControlPlane {
 public:
  ControlPlane(Scheduler& scheduler, const Plan& plan);

  const std::vector<Member>& members() const { return members_; }
  // The disk key is missing: each replica has its own.
  const Secrets& secrets() const { return secrets_; }
  const WriteMark& witnessed() const { return witnessed_; }

  // For the next incarnation of the member at `index`.
  ReplicaConfig provision(size_t index);
  void issue_epoch(Sequencer& sequencer);
  void record_witness(const ReplicaStatus& status);

 private:
  Scheduler& scheduler_;
  const Plan& plan_;
  Secrets secrets_;
  std::vector<Member> members_;
  std::vector<Key> disk_keys_;
  std::vector<bool> started_;
  Epoch epoch_{};
  WriteMark witnessed_;
};

}  // namespace stampede::sim
