#include "sim/client.h"

namespace stampede::sim {

Client::Client(Scheduler& scheduler, Fabric& fabric, History& history, const ClientConfig& config,
               Places place)
    : Node(scheduler, fabric, "client-" + std::to_string(config.reply_address), place),
      history_(history),
      config_(config),
      core_(config, *this, *this) {
  fabric.attach(client_peer(config.reply_address), *this);
}

const Call& Client::submit(Operation operation) {
  if (operation.bytes.size() > config_.packet_bytes) scheduler_.tally.add(Event::large_requests);
  const uint64_t tag = history_.begin(name(), std::move(operation));
  const Call& call = history_.call(tag);
  ++open_calls_;
  const Outcome outcome = core_.submit(tag, call.operation.access, call.operation.bytes, clock());
  if (outcome != Outcome::kOk) complete({tag, outcome});
  wake();
  return call;
}

const Call& Client::put(unsigned key, size_t value_bytes) {
  return submit(sim::put(key, history_.new_serial(), value_bytes));
}

void Client::set_replicas(const std::vector<ReplicaAddress>& replicas) {
  known_replicas_.clear();
  for (const ReplicaAddress& replica : replicas) known_replicas_.push_back(replica.id);
}

void Client::complete(const Completion& completion) {
  if (completion.result.size() > config_.packet_bytes) scheduler_.tally.add(Event::large_replies);
  --open_calls_;
  history_.end(name(), completion);
}

}  // namespace stampede::sim
