// One simulated enclave around the real Replica, with the disk and memory that its host gives it.
#pragma once

#include "enclave/replica.h"
#include "sim/commit_check.h"
#include "sim/disk.h"
#include "sim/fabric.h"
#include "sim/host_memory.h"
#include "sim/ledger.h"

namespace stampede::sim {

class ReplicaProcess;

// What watches every replica.
struct Auditors {
  Wiretap& wiretap;
  CommitCheck commits;
  Ledger ledger;
  // Called from inside the replica, so it may only schedule what it wants to do.
  std::function<void(ReplicaProcess&)> on_install;
};

class ReplicaProcess final : public Node, private Disk, private Observer {
 public:
  ReplicaProcess(Scheduler& scheduler, Fabric& fabric, Auditors& auditors,
                 const ReplicaConfig& config, const StoreSettings& store, SimulatedDisk initial,
                 Places place);

  void stop() override;

  ReplicaId id() const { return id_; }
  ReplicaStatus status() const { return replica_ ? replica_->status() : last_status_; }
  // The last view that it installed. Round 0 if there is none.
  const ViewNumber& view() const { return view_; }
  bool has_installed() const { return view_.round != 0; }

  // Whether its store holds exactly the ledger. A second store is a snapshot on its way in or out.
  bool settled() const { return has_own_store_ || (stores_.size() == 1 && stores_[0]->settled()); }
  Digest store_hash() { return stores_.at(0)->hash(); }

  void direct(ByteView message);
  void request_snapshot();
  void change_host_memory();

  SimulatedDisk disk;

 private:
  void receive(ByteView packet, Micros now) override { replica_->receive(Untrusted(packet), now); }
  Micros step(Micros now) override;
  bool submit(const DiskRequest& request) override;
  void committed(const LogPoint& point, bool writes) override;
  void installed(const ViewNumber& view, const LogPoint& log) override;
  void trace_status();

  Auditors& auditors_;
  ReplicaId id_;
  bool has_own_store_;  // Its protocol's, which follows no ledger.
  Rng random_;
  HeapMemory memory_;
  std::vector<AuditedStore*> stores_;
  CommitCheck::Cursor cursor_;
  ViewNumber view_;
  ReplicaStatus last_status_;
  std::string traced_status_;
  std::unique_ptr<Replica> replica_;
};

}  // namespace stampede::sim
