#include "enclave/protocols/common/report.h"

namespace stampede {
namespace {

Role role_of(const Core& core, const ViewChange& views, bool recovering) {
  if (core.stopped != nullptr) return Role::kStopped;
  if (recovering) return Role::kRecovering;
  return views.catch_up ? Role::kCatchingUp : Role::kElecting;
}

std::string problem_of(const Core& core, const ViewChange& views, const ReplicaStatus& status) {
  if (core.stopped != nullptr) return core.stopped;
  if (const SealedLog* disk = core.journal.disk()) {
    if (disk->refusal() != nullptr) return disk->refusal();
    if (disk->error() == DiskError::kFull) return "the disk is full: it acknowledges nothing new";
    if (disk->error() != DiskError::kNone)
      return "the disk is failing: it acknowledges nothing new";
  }
  if (status.role == Role::kRecovering) return "reading the disk";
  if (status.rolled_back) {
    return "rollback: the replicas' disks lack a write that the control plane saw committed; put "
           "the newer disks back, or restore a backup";
  }
  if (views.catch_up) {
    return "catching up (" + std::to_string(views.catch_up->snapshot_bytes() >> 20) +
           " MiB of a snapshot so far)";
  }
  if (status.serving || !status.problem.empty()) return status.problem;
  if (views.polling) return views.polling->waiting_for();
  if (status.role == Role::kLeader) return "waiting for a quorum to install the view";
  return views.in_view ? "" : "changing views";
}

}  // namespace

ReplicaStatus report(const Core& core, const Driver& driver, bool recovering) {
  const ViewChange& views = driver.views();
  ReplicaStatus status;
  status.self = core.self;
  status.role = role_of(core, views, recovering);
  if (core.stopped == nullptr && !recovering) driver.describe(status);
  status.suspicious = core.suspicious || core.own_state_suspicious;
  const bool all_lost = views.polling && views.polling->all_empty();
  status.rolled_back = views.rolled_back || (all_lost && core.config.witnessed.slot != Slot{});
  status.problem = problem_of(core, views, status);

  status.view = core.view.number;
  status.epoch = core.view.epoch;
  status.fast_set = core.view.fast_set;
  status.voters = core.view.voters;
  status.members = core.known.table();
  status.addresses = core.directive.addresses;
  status.key_generation = core.directive.sending;

  const Log& log = core.log;
  status.log_start = log.start();
  status.log_end = log.end();
  status.committed = log.point(core.commit);
  status.executed = core.service->executed();
  const SealedLog* disk = core.journal.disk();
  status.report = {core.directive.serial, log[core.commit].last_write, core.established_roster,
                   disk != nullptr ? disk->oldest_key() : core.directive.disk.generation};
  status.report_proof = report_proof(core.config.control, status.report);
  status.stored_snapshot = core.journal.stored_snapshot();
  status.log_bytes = log.bytes_after(log.start());

  status.counters = core.counters;
  status.counters.add(Counter::packets_out, core.shield.packets_sealed());
  return status;
}

}  // namespace stampede
