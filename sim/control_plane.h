// A simulated control plane: it numbers incarnations and epochs, keeps the witness, and takes key
// rotations and changes of members through their steps.
#pragma once

#include <set>

#include "enclave/status.h"
#include "sim/key_vault.h"
#include "sim/plan.h"
#include "sim/sequencer.h"

namespace stampede::sim {

class ControlPlane {
 public:
  // Clients 0 to this one are issued from the start.
  static constexpr ClientId kLastClient{11};

  ControlPlane(Scheduler& scheduler, const Plan& plan);

  const KeyVault& vault() const { return vault_; }
  const Table& members() const { return now_.members; }
  bool is_member(ReplicaId id) const { return find_member(now_.members, id) != nullptr; }
  const Roster& roster() const { return now_.roster; }
  // The roster, and each target since. Any of them may be voting.
  const std::vector<Roster>& rosters_in_play() const { return in_play_; }
  const TrafficKeys& sending_keys() const { return vault_.of(now_.sending); }
  const WriteMark& witnessed() const { return witnessed_; }
  uint64_t serial() const { return now_.serial; }

  // For the next incarnation of a member.
  ReplicaConfig provision(ReplicaId id);
  // The present directive, for the newest incarnation of a member or of one that has left.
  Bytes directive_for(const Member& member);
  void issue_epoch(Sequencer& sequencer);
  bool wants_new_epoch() const { return wants_new_epoch_; }
  void record(const ReplicaStatus& status);

  // What an operator asks for. Each takes effect as advance() finds the replicas ready.
  void rotate_keys() { rotation_wanted_ = true; }
  void revoke(ClientId client);
  void wish_for_leader(ReplicaId id);
  // Those of the chain keep their order, and the others join its tail. Ignored without a quorum.
  void line_up(const std::set<ReplicaId>& fit);
  ReplicaId enrol_newcomer();
  void aim_for(std::vector<ReplicaId> ids, uint8_t max_crashed, uint8_t max_rolled_back);

  // `patient`: some member that runs has not reported the present directive, and still may.
  void advance(bool patient);
  bool idle() const { return !rotation_wanted_ && now_.keys.size() == 1 && !now_.target; }
  uint64_t reported_serial(ReplicaId id) const { return replicas_.at(id).serial; }

 private:
  struct Enrolled {
    bool started = false;
    uint64_t serial = 0;
    uint64_t serial_in_view = 0;
    KeyGeneration oldest_disk_key{1};
  };

  Directive directive(ReplicaId id);
  bool quorums_have_directive() const;
  void finish_change_of_members();

  Scheduler& scheduler_;
  const Plan& plan_;
  KeyVault vault_;
  Directive now_;  // But for its clients and its disk key.
  std::vector<Roster> in_play_;
  std::map<ReplicaId, Enrolled> replicas_;
  std::set<ClientId> revoked_;
  bool rotation_wanted_ = false;
  bool wants_new_epoch_ = false;
  RosterNumber established_{};
  Epoch epoch_{};
  WriteMark witnessed_;
};

}  // namespace stampede::sim
