#include "sim/replica_process.h"

#include "enclave/protocols/catalog.h"
#include "sim/describe.h"
#include "sim/own_service.h"

namespace stampede::sim {
namespace {

std::string name_of(const ReplicaConfig& config) {
  const Member* self = find_member(config.directive.members, config.self);
  return text("replica-%u.%u", raw(self->id), raw(self->incarnation));
}

}  // namespace

ReplicaProcess::ReplicaProcess(Scheduler& scheduler, Fabric& fabric, Auditors& auditors,
                               const ReplicaConfig& config, const StoreSettings& store,
                               SimulatedDisk initial, Places place)
    : Node(scheduler, fabric, name_of(config), place),
      disk(std::move(initial)),
      auditors_(auditors),
      id_(config.self),
      has_own_store_(find_protocol(config.cluster.protocol).value_or(ProtocolKind{}).make_store !=
                     nullptr),
      random_(scheduler.rng.next()) {
  note("starts");
  fabric.attach(replica_peer(id_), *this);
  StateMachineFactory factory = [this, store] {
    return std::make_unique<AuditedStore>(make_checked_store(store, memory_, random_),
                                          auditors_.ledger, name(), stores_);
  };
  if (has_own_store_) factory = service_factory(config.cluster, store, memory_, random_);
  replica_ = std::make_unique<Replica>(config, Platform{random_, memory_, *this, *this}, factory,
                                       static_cast<Observer*>(this));
}

void ReplicaProcess::stop() {
  if (!alive()) return;
  Node::stop();
  last_status_ = replica_->status();
  scheduler_.tally.add(last_status_.counters);
  for (const Bytes& region : memory_.regions()) {
    auditors_.wiretap.check_sealed(*this, "host memory", region);
  }
  replica_.reset();
  disk.kill_process();
}

void ReplicaProcess::direct(ByteView message) {
  if (const char* error = replica_->direct(message))
    note(std::string("refuses a directive: ") + error);
  wake();
}

void ReplicaProcess::request_snapshot() {
  if (!alive()) return;
  replica_->request_snapshot();
  wake();
}

void ReplicaProcess::change_host_memory() {
  note("has its host memory changed");
  for (Bytes& region : memory_.regions()) {
    for (int flips = 0; flips < 8; ++flips) region[scheduler_.rng.spread(1, region.size()) - 1]++;
  }
}

Micros ReplicaProcess::step(Micros now) {
  const auto run_disk = [this](bool& completed) {
    return disk.run(scheduler_.now(), [&](const DiskCompletion& completion) {
      completed = true;
      replica_->complete(completion);
    });
  };
  bool completed = false;
  run_disk(completed);
  const Micros wanted = replica_->step(now);
  completed = false;
  wake_at(run_disk(completed));
  if (scheduler_.tracing()) trace_status();
  return completed ? now : wanted;
}

bool ReplicaProcess::submit(const DiskRequest& request) {
  auditors_.wiretap.check_sealed(*this, "disk", request.data);
  return disk.submit(request);
}

void ReplicaProcess::committed(const LogPoint& point, bool writes) {
  if (scheduler_.tracing()) note("commits " + describe(point) + (writes ? ", a write" : ""));
  auditors_.commits.committed(name(), cursor_, point, writes);
}

void ReplicaProcess::installed(const ViewNumber& view, const LogPoint& log) {
  if (scheduler_.tracing()) note("installs " + describe(view) + " with log " + describe(log));
  view_ = view;
  if (auditors_.on_install) auditors_.on_install(*this);
}

void ReplicaProcess::trace_status() {
  std::string standing = describe_standing(replica_->status());
  if (standing == traced_status_) return;
  note("is " + standing);
  traced_status_ = std::move(standing);
}

}  // namespace stampede::sim
