#include "sim/random_run.h"

#include <set>

#include "sim/nemesis.h"

namespace stampede::sim {
namespace {

void count_cluster(World& world) {
  const ClusterSettings& cluster = world.plan.cluster;
  Tally& tally = world.scheduler.tally;
  const size_t usual =
      world.plan.max_crashed == world.plan.max_rolled_back ? world.hosts.size() : 0;
  tally.add(usual == 3 ? Event::three_replicas
                       : (usual == 5 ? Event::five_replicas : Event::other_sizes));
  if (world.plan.in_memory()) tally.add(Event::memory_clusters);
  if (cluster.early_ackers > 0) tally.add(Event::early_ack_clusters);
  if (!cluster.use_sequencer) tally.add(Event::host_only_clusters);
}

// The cluster must recover even without up to F replicas, its sequencer or its control plane, as
// long as F+1 replicas have not restarted since their last view. Only a chain needs the control
// plane for that.
void recover_short_handed(World& world, Workload& workload) {
  Rng& rng = world.scheduler.rng;
  const size_t f = world.control_plane.roster().max_crashed;
  const std::vector<Host*> members = world.members();
  std::set<Host*> down;
  for (size_t i = 0; i < f; ++i) down.insert(rng.any_of(members));
  const auto steady = [&](Host& host) {
    return host.is_member() && down.count(&host) == 0 && host->has_installed();
  };
  if (static_cast<size_t>(std::count_if(world.hosts.begin(), world.hosts.end(), steady)) <= f)
    return;

  world.scheduler.tally.add(Event::short_handed_recoveries);
  for (Host& host : world.hosts) {
    if (down.count(&host) != 0) host.kill();
  }
  workload.restart_stranded_clients();
  const bool with_sequencer = !rng.one_in(3);
  if (!with_sequencer) world.sequencer.crash();
  world.control_plane_up = with_sequencer || world.plan.has_chain();
  world.await_progress();
  if (with_sequencer) world.await_sequenced_path();
}

void play(World& world) {
  count_cluster(world);
  Workload workload(world);
  // The first view is issued once, so a cluster that lost it before storing it could never start.
  world.await("the first view", [&] {
    return std::all_of(world.hosts.begin(), world.hosts.end(),
                       [](const Host& host) { return host->has_installed(); });
  });

  Nemesis nemesis(world, workload);
  const Micros timeout = world.plan.tuning.min_timeout_us;
  world.scheduler.run_for(world.scheduler.rng.spread(4 * timeout, 24 * timeout));
  nemesis.stop();
  world.heal();

  if (nemesis.cluster_lost()) {
    world.scheduler.tally.add(Event::memory_clusters_lost);
    world.scheduler.run_for(5 * timeout);
    world.check_history_so_far();
  } else {
    workload.stop();
    world.await_control_plane();
    workload.restart_stranded_clients();
    if (world.scheduler.rng.one_in(2)) recover_short_handed(world, workload);
    world.heal();
    workload.await_lease_expiry();
    world.finish();
  }
}

}  // namespace

Report run_seed(uint64_t seed, std::FILE* trace, std::string_view protocol) {
  Rng rng(seed);
  const Plan plan = random_plan(rng, protocol);
  World world(rng.next(), plan, trace);
  Report report;
  try {
    play(world);
    report.tally = world.final_tally();
  } catch (const Violation& violation) {
    report.failure = violation.what();
  }
  report.fingerprint = world.scheduler.fingerprint();
  return report;
}

}  // namespace stampede::sim
