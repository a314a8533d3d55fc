// One simulated client process around the real ClientCore.
#pragma once

#include "sim/fabric.h"
#include "sim/history.h"

namespace stampede::sim {

class Client final : public Node, private CompletionSink {
 public:
  Client(Scheduler& scheduler, Fabric& fabric, History& history, const ClientConfig& config,
         Places place);

  // The call is filled in when the operation ends.
  const Call& submit(Operation operation);
  const Call& put(unsigned key, size_t value_bytes = 0);
  const Call& get(unsigned key) { return submit(sim::get(key)); }

  const ClientConfig& config() const { return config_; }
  ClientStatus status() const { return core_.status(); }
  size_t open_calls() const { return open_calls_; }
  // Those of its configuration, until a replica tells it of others.
  const std::vector<ReplicaId>& known_replicas() const { return known_replicas_; }
  void set_replicas(const std::vector<ReplicaAddress>& replicas) override;

 private:
  void receive(ByteView packet, Micros now) override { core_.receive(packet, now); }
  Micros step(Micros now) override { return core_.step(now); }
  void complete(const Completion& completion) override;

  History& history_;
  ClientConfig config_;
  std::vector<ReplicaId> known_replicas_ = config_.replicas;
  ClientCore core_;
  size_t open_calls_ = 0;
};

}  // namespace stampede::sim
