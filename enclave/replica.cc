#include "enclave/replica.h"

#include "enclave/protocols/catalog.h"
#include "enclave/protocols/common/checkpoint.h"
#include "enclave/protocols/common/recovery.h"
#include "enclave/protocols/common/report.h"
#include "enclave/protocols/ordered/router.h"
#include "enclave/protocols/runtime/runtime.h"

namespace stampede {

struct Replica::Parts {
  Parts(const ReplicaConfig& config, const Platform& platform, StateMachineFactory factory,
        Observer* observer)
      : core(config, platform, std::move(factory), observer) {
    if (config.cluster.is_ordered()) {
      driver = std::make_unique<Router>(core);
    } else {
      const std::optional<ProtocolKind> kind = find_protocol(config.cluster.protocol);
      STAMPEDE_CHECK(kind.has_value());
      driver = make_runtime(core, platform.random, *kind);
    }
    if (config.cluster.durability == Durability::kMemory) return;
    std::vector<DiskKey> keys = std::move(core.config.old_disk_keys);
    keys.push_back(config.directive.disk);
    core.journal.attach(std::make_unique<SealedLog>(std::move(keys), core.self.incarnation,
                                                    platform.disk, platform.random, recovery,
                                                    config.tuning.disk));
  }

  bool running() {
    if (core.known[core.index] != core.self) {
      core.stopped = "a newer incarnation of this replica has started";
    } else if (const char* fault = core.service->machine().fault()) {
      core.stopped = fault;
    }
    return core.stopped == nullptr;
  }

  void start() {
    started = true;
    recovery.finish();
    driver->start();
  }

  void serve() {
    driver->step();
    if (!running()) return;
    core.shield.flush();
    if (gathering && driver->gathered()) {
      gathering = false;
      checkpoint.request();
    }
    checkpoint.step(driver->views().catch_up != nullptr);
    if (running() && core.service->machine().maintain()) core.clock.wake_now();
    core.report_install();
  }

  Core core;
  Recovery recovery{core};
  std::unique_ptr<Driver> driver;
  Checkpoint checkpoint{core};
  bool started = false;
  bool gathering = false;  // For a snapshot that was requested.
};

Replica::Replica(const ReplicaConfig& config, const Platform& platform, StateMachineFactory factory,
                 Observer* observer) {
  STAMPEDE_CHECK(config_error(config) == nullptr);
  parts_ = std::make_unique<Parts>(config, platform, std::move(factory), observer);
}

Replica::~Replica() = default;

void Replica::receive(Untrusted packet, Micros now) {
  Core& core = parts_->core;
  core.clock.set(now);
  if (parts_->started && parts_->running())
    core.shield.receive(packet, core.now(), *parts_->driver);
}

void Replica::complete(const DiskCompletion& completion) {
  SealedLog* disk = parts_->core.journal.disk();
  if (disk != nullptr && parts_->running()) disk->complete(completion);
}

Micros Replica::step(Micros now) {
  Core& core = parts_->core;
  SealedLog* disk = core.journal.disk();
  core.clock.set(now);
  const auto recovered = [disk] { return disk == nullptr || !disk->recovering(); };
  core.service->machine().set_time(core.now());
  if (!parts_->started && recovered()) parts_->start();
  if (parts_->started && parts_->running()) parts_->serve();
  if (disk != nullptr && parts_->running()) {
    const auto progress = [&] {
      return recovered() ? std::make_tuple(true, disk->durable(), disk->snapshot_state(),
                                           disk->snapshot_has_room(), disk->error())
                         : std::tuple<bool, Ticket, SealedLog::SnapshotState, bool, DiskError>();
    };
    const auto before = progress();
    core.clock.wake_at(disk->step(core.now()));
    if (progress() != before) core.clock.wake_now();
  }
  const Micros wake = core.clock.take_wake();
  if (!parts_->running()) return kNever;
  return wake <= core.now() ? now : wake;
}

const char* Replica::direct(ByteView message) {
  Core& core = parts_->core;
  Directive directive;
  if (const char* error = open_directive(core.config.control, message, directive)) return error;
  if (directive.serial == core.directive.serial) core.config.directive.lineup = directive.lineup;
  if (directive.serial <= core.directive.serial) return nullptr;
  if (const char* error = protocol_error(core.config.cluster, directive)) return error;
  if (find_member(directive.members, core.self.id) == nullptr) {
    core.stopped = "this replica has been removed from the cluster";
    return nullptr;
  }
  if (!core.known.enrol(directive.members, directive.last_replica)) {
    return "too many members have come and gone since this replica's last view";
  }
  core.shield.flush();
  core.config.directive = std::move(directive);
  if (SealedLog* disk = core.journal.disk()) disk->rekey(core.directive.disk);
  core.counters.add(Counter::directives);
  return nullptr;
}

void Replica::request_snapshot() {
  parts_->gathering = true;
  parts_->driver->gather();
}

ReplicaStatus Replica::status() const {
  ReplicaStatus status = report(parts_->core, *parts_->driver, !parts_->started);
  // The log's mark says nothing of a machine that does not follow it, so no older snapshot may pass
  // for the one that was requested.
  const bool owed = parts_->gathering || parts_->checkpoint.owes_snapshot();
  if (owed && parts_->core.in_transfers == WithMachine::kNo) status.stored_snapshot = {};
  return status;
}

}  // namespace stampede
