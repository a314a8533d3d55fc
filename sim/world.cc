#include "sim/world.h"

#include "sim/describe.h"

namespace stampede::sim {
namespace {

constexpr Micros kPollUs = 40 * kMillisecond;
// Long enough for every back-off to run out.
constexpr Micros kPatienceUs = 30 * kSecond;

}  // namespace

World::World(uint64_t seed, const Plan& settings, std::FILE* trace)
    : plan(settings),
      scheduler(seed, trace),
      control_plane(scheduler, plan),
      wiretap(scheduler, control_plane.secrets(), plan.cluster.group),
      fabric(scheduler, wiretap),
      auditors{wiretap, CommitCheck(scheduler), Ledger(scheduler)},
      history(scheduler, plan.store),
      sequencer(scheduler, fabric, control_plane.members()) {
  if (scheduler.tracing()) scheduler.note("cluster", describe(plan));
  fabric.latency_us = plan.latency_us;
  for (size_t i = 0; i < control_plane.members().size(); ++i) {
    hosts.emplace_back(scheduler, fabric, auditors, control_plane, plan, i);
  }
  poll();
}

void World::poll() {
  scheduler.after(kPollUs, [this] { poll(); });
  if (!control_plane_up) return;
  if (plan.cluster.use_sequencer && sequencer_up && sequencer.needs_new_epoch()) {
    control_plane.issue_epoch(sequencer);
  }
  const Host& host = scheduler.rng.any_of(hosts);
  if (host->alive()) control_plane.record_witness(host->status());
}

ClientConfig World::new_client_config() {
  ClientConfig config;
  config.group = plan.cluster.group;
  config.client = ClientId{++client_ids_};
  config.key = client_key(control_plane.secrets(), config.client);
  config.session = scheduler.rng.draw<SessionId>();
  for (const Member& member : control_plane.members()) config.replicas.push_back(member.id);
  config.reply_address = client_ids_;
  config.packet_bytes = plan.cluster.packet_bytes;
  return config;
}

Client& World::add_client(const ClientConfig& config) {
  const auto neighbour = std::find_if(clients.begin(), clients.end(), [&](const Client& client) {
    return client.config().reply_address == config.reply_address;
  });
  const Places place = neighbour == clients.end() ? fabric.new_place() : neighbour->place();
  wiretap.know({{}, config.client, config.session});
  return clients.emplace_back(scheduler, fabric, history, config, place);
}

Client& World::restart_client(Client& old, const WriteMark& seen) {
  old.stop();
  ClientConfig config = old.config();
  config.session = scheduler.rng.draw<SessionId>();
  config.seen = seen;
  return add_client(config);
}

ReplicaProcess* World::leader() const {
  ReplicaProcess* best = nullptr;
  for (const Host& host : hosts) {
    for (const auto& enclave : host.enclaves()) {
      const bool leads = enclave->has_installed() && enclave->view().leader == enclave->id();
      if (leads && enclave->alive() && (best == nullptr || best->view() < enclave->view())) {
        best = enclave.get();
      }
    }
  }
  return best;
}

Host& World::host_of(const ReplicaProcess& enclave) {
  return hosts.at((raw(enclave.id()) - plan.first_id) / plan.id_step);
}

size_t World::state_loss_budget() const {
  const ClusterSettings& cluster = plan.cluster;
  return plan.in_memory() ? cluster.max_crashed : cluster.max_rolled_back - cluster.early_ackers;
}

size_t World::hosts_that_lost_state() const {
  return std::count_if(hosts.begin(), hosts.end(), std::mem_fn(&Host::has_lost_state));
}

bool World::may_lose_state(const Host& host) const {
  return host.has_lost_state() || hosts_that_lost_state() < state_loss_budget();
}

void World::heal() {
  scheduler.note("cluster", "faults stop");
  fabric.weather = {};
  fabric.lift_all();
  sequencer.skip = sequencer.equivocate = 0;
  sequencer.steer = nullptr;
  sequencer.end_stories();
  control_plane_up = sequencer_up = true;
  for (Host& host : hosts) {
    if (!host->alive()) host.restart();
    for (const auto& enclave : host.enclaves()) {
      enclave->disk.behavior = plan.disk;
      enclave->set_clock_rate(1);
      enclave->resume();
    }
  }
  for (Client& client : clients) {
    client.set_clock_rate(1);
    client.resume();
  }
}

void World::await(const char* what, const std::function<bool()>& done) {
  if (!scheduler.run_until(done, kPatienceUs)) stuck(what);
}

void World::stuck(const char* what) {
  check_history_so_far();
  std::string why = std::string("stuck: waited in vain for ") + what;
  for (const Host& host : hosts) why += "\n  " + host->name() + ": " + describe(host->status());
  throw Violation(why);
}

void World::await_progress() {
  // One after another, since a small table of sessions may have room for no more.
  for (Client& client : clients) {
    if (!client.alive()) continue;
    const Call* call = nullptr;
    await("each client to write", [&] {
      if (call != nullptr && call->ok()) return true;
      if (call == nullptr || call->done()) call = &client.put(0);
      return false;
    });
  }
  await("every operation to end", [this] {
    return std::all_of(clients.begin(), clients.end(), [](const Client& client) {
      return !client.alive() || client.open_calls() == 0;
    });
  });
}

void World::await_sequenced_path() {
  Client& client = *std::find_if(clients.rbegin(), clients.rend(), std::mem_fn(&Client::alive));
  const Call* call = nullptr;
  Micros next_call = 0;
  await("a read on the sequenced path", [&] {
    if (call != nullptr && call->ok() && (call->fast || !plan.cluster.use_sequencer)) return true;
    if ((call == nullptr || call->done()) && scheduler.now() >= next_call) {
      call = &client.submit(get_all());
      next_call = scheduler.now() + 20 * kMillisecond;
    }
    return false;
  });
}

void World::await_convergence() {
  await("the replicas to converge", [this] {
    const auto settled = [](const Host& host) { return host->settled(); };
    if (!std::all_of(hosts.begin(), hosts.end(), settled)) return false;
    const ReplicaStatus first = hosts[0]->status();
    return std::all_of(hosts.begin(), hosts.end(), [&](const Host& host) {
      const ReplicaStatus status = host->status();
      return host->view() == first.view && status.committed == first.committed;
    });
  });
}

void World::finish() {
  heal();
  await_progress();
  await_sequenced_path();
  await_convergence();
  const Digest expected = check_history(true);
  for (const Host& host : hosts) {
    if (host->store_hash() != expected) scheduler.unsafe(host->name() + " ends in a wrong state");
  }
  scheduler.throw_if_failed();
}

Digest World::check_history(bool whole) {
  const size_t hasty = std::count_if(hosts.begin(), hosts.end(), [](const Host& host) {
    return std::any_of(host.enclaves().begin(), host.enclaves().end(),
                       std::mem_fn(&Node::clock_ran_ahead));
  });
  history.early_expiry_expected = hasty >= hosts.size() - plan.cluster.max_crashed;
  return history.check(auditors.ledger, whole);
}

void World::check_history_so_far() {
  check_history(false);
  scheduler.throw_if_failed();
}

const Tally& World::final_tally() {
  for (const Host& host : hosts) {
    for (const auto& enclave : host.enclaves()) enclave->stop();
  }
  scheduler.throw_if_failed();
  return scheduler.tally;
}

}  // namespace stampede::sim
