#include "sim/world.h"

#include "sim/describe.h"

namespace stampede::sim {
namespace {

constexpr Micros kPollUs = 40 * kMillisecond;
constexpr Micros kSteerUs = 6 * kMillisecond;
// Long enough for every back-off to run out.
constexpr Micros kPatienceUs = 30 * kSecond;

}  // namespace

World::World(uint64_t seed, const Plan& settings, std::FILE* trace)
    : plan(settings),
      scheduler(seed, trace),
      control_plane(scheduler, plan),
      wiretap(scheduler, control_plane.vault(), plan.cluster.group),
      fabric(scheduler, wiretap),
      auditors{wiretap, CommitCheck(scheduler), Ledger(scheduler)},
      history(scheduler, plan.store, plan.has_registers()),
      sequencer(scheduler, fabric),
      smallest_commit_(plan.replicas() - plan.max_crashed) {
  if (scheduler.tracing()) scheduler.note("cluster", describe(plan));
  fabric.latency_us = plan.latency_us;
  for (const ReplicaId id : control_plane.roster().ids) {
    hosts.emplace_back(scheduler, fabric, auditors, control_plane, plan, id);
  }
  poll();
  steer();
}

void World::poll() {
  scheduler.after(kPollUs, [this] { poll(); });
  if (!control_plane_up) return;
  if (plan.cluster.use_sequencer && sequencer_up && sequencer.needs_new_epoch()) {
    control_plane.issue_epoch(sequencer);
  }
  if (plan.has_chain()) mend_chain();
  const Host& host = scheduler.rng.any_of(hosts);
  if (host->alive() && !host.withholds) control_plane.record(host->status());
}

// By what the hosts say. One that withholds directives says nothing, and is thought to have failed.
void World::mend_chain() {
  std::set<ReplicaId> answering;
  std::set<ReplicaId> in_term;
  const auto answers = [](const Host& host) {
    return host->alive() && !host->paused() && !host.withholds;
  };
  for (const Host& host : hosts) {
    if (!answers(host)) continue;
    const ReplicaStatus status = host->status();
    answering.insert(host->id());
    const bool acts = status.role == Role::kLeader || status.role == Role::kFollower;
    if (acts && status.problem.find("disk") == std::string::npos) in_term.insert(host->id());
  }
  control_plane.line_up(in_term.size() >= smallest_commit_ ? in_term : answering);
  for (Host& host : hosts) {
    if (!answers(host) || scheduler.rng.one_in(4)) continue;
    host->direct(control_plane.directive_for(host->status().self));
  }
}

// Directives reach the enclaves at different times, and some not at all.
void World::steer() {
  scheduler.after(kSteerUs, [this] { steer(); });
  if (!control_plane_up) return;
  if (steered_serial_ != control_plane.serial()) {
    steered_serial_ = control_plane.serial();
    steered_since_ = scheduler.now();
  }
  bool awaited = false;
  for (Host& host : hosts) {
    const bool behind = control_plane.reported_serial(host->id()) < steered_serial_;
    if (!host->alive() || (!behind && control_plane.idle())) continue;
    awaited = awaited || (behind && host.is_member());
    if (host.withholds || host->paused() || scheduler.rng.one_in(3)) continue;
    const ReplicaStatus status = host->status();
    if (status.role == Role::kStopped) continue;
    if (status.report.directive < steered_serial_) {
      host->direct(control_plane.directive_for(status.self));
    }
    control_plane.record(host->status());
  }
  control_plane.advance(awaited && scheduler.now() < steered_since_ + 4 * kSteerUs);
  for (const Roster& roster : control_plane.rosters_in_play()) {
    smallest_commit_ = std::min(smallest_commit_, roster.ids.size() - roster.max_crashed);
  }
  if (plan.cluster.use_sequencer && sequencer_up && control_plane.wants_new_epoch()) {
    control_plane.issue_epoch(sequencer);
  }
}

Host& World::add_host() {
  return hosts.emplace_back(scheduler, fabric, auditors, control_plane, plan,
                            control_plane.enrol_newcomer());
}

std::vector<Host*> World::members() {
  std::vector<Host*> members;
  for (Host& host : hosts) {
    if (host.is_member()) members.push_back(&host);
  }
  return members;
}

ClientConfig World::new_client_config() {
  ClientConfig config;
  config.group = plan.cluster.group;
  config.client = ClientId{++client_ids_};
  config.key = control_plane.vault().identity(config.client);
  STAMPEDE_CHECK(config.client <= ControlPlane::kLastClient);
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
  config.replicas.clear();
  for (const Member& member : control_plane.members()) config.replicas.push_back(member.id);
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

size_t World::state_loss_budget(const Roster& roster) const {
  if (plan.in_memory()) return roster.max_crashed;
  return roster.max_rolled_back - std::min(roster.max_rolled_back, plan.cluster.early_ackers);
}

size_t World::state_loss_budget() const {
  size_t least = SIZE_MAX;
  for (const Roster& roster : control_plane.rosters_in_play()) {
    least = std::min(least, state_loss_budget(roster));
  }
  return least;
}

size_t World::hosts_that_lost_state() const {
  return std::count_if(hosts.begin(), hosts.end(),
                       [](const Host& host) { return host.is_member() && host.has_lost_state(); });
}

bool World::may_lose_state(const Host& host) const {
  return !host.is_member() || host.has_lost_state() ||
         hosts_that_lost_state() < state_loss_budget();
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
    host.withholds = false;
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

void World::await_control_plane() {
  await("the control plane to finish", [this] {
    return control_plane.idle() &&
           std::all_of(hosts.begin(), hosts.end(), [this](const Host& host) {
             return !host.is_member() ||
                    control_plane.reported_serial(host->id()) == control_plane.serial();
           });
  });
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
  const bool has_fast_path = plan.cluster.use_sequencer && plan.cluster.is_ordered();
  await("a read on the sequenced path", [&] {
    if (call != nullptr && call->ok() && (call->fast || !has_fast_path)) return true;
    if ((call == nullptr || call->done()) && scheduler.now() >= next_call) {
      call = &client.submit(get_all());
      next_call = scheduler.now() + 20 * kMillisecond;
    }
    return false;
  });
}

void World::await_convergence() {
  await("the replicas to converge", [all = members()] {
    const auto settled = [](const Host* host) { return host->newest().settled(); };
    if (!std::all_of(all.begin(), all.end(), settled)) return false;
    const ReplicaStatus first = all[0]->newest().status();
    return std::all_of(all.begin(), all.end(), [&](const Host* host) {
      const ReplicaStatus status = host->newest().status();
      // A leader that has promised has undone what it answered ahead of the commit.
      const bool in_view = status.role == Role::kLeader || status.role == Role::kFollower;
      return in_view && host->newest().view() == first.view && status.committed == first.committed;
    });
  });
}

void World::finish() {
  heal();
  await_control_plane();
  await_progress();
  await_sequenced_path();
  await_convergence();
  if (plan.has_registers()) return read_every_register();
  const Digest expected = check_history(true);
  for (const Host& host : hosts) {
    if (host.is_member() && host->store_hash() != expected)
      scheduler.unsafe(host->name() + " ends in a wrong state");
  }
  scheduler.throw_if_failed();
}

// Replicas may differ for good, so only reads show whether an acknowledged write is lost.
void World::read_every_register() {
  Client& client = *std::find_if(clients.rbegin(), clients.rend(), std::mem_fn(&Client::alive));
  for (unsigned key = 0; key <= kMaxKeys; ++key) {
    const Call* call = nullptr;
    await("each register to be read", [&] {
      if (call != nullptr && call->ok()) return true;
      if (call == nullptr || call->done()) call = &client.get(key < kMaxKeys ? key : kBulkyKey);
      return false;
    });
  }
  check_history_so_far();
}

Digest World::check_history(bool whole) {
  const size_t hasty = std::count_if(hosts.begin(), hosts.end(), [](const Host& host) {
    return std::any_of(host.enclaves().begin(), host.enclaves().end(),
                       std::mem_fn(&Node::clock_ran_ahead));
  });
  history.early_expiry_expected = hasty >= smallest_commit_;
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
