// What an operator does to a cluster, at the worst of times.
#include "sim/nemesis.h"

namespace stampede::sim {
namespace {

constexpr size_t kMaxHosts = 14;

}  // namespace

void Nemesis::move_leader() {
  count(Event::leaders_wished);
  world_.control_plane.wish_for_leader(rng_.any_of(world_.control_plane.members()).id);
}

void Nemesis::withhold_directives() {
  count(Event::directives_withheld);
  Host& host = victim();
  host.withholds = true;
  later(2 * duration(), [&host] { host.withholds = false; });
}

// Any roster of a usual size, made of members and newcomers. It may overtake an unfinished one.
void Nemesis::change_members() {
  ControlPlane& control_plane = world_.control_plane;
  const bool overtakes = control_plane.rosters_in_play().size() > 1;
  if (!world_.control_plane_up || cluster_lost_ || (overtakes && !rng_.one_in(3))) return;
  const auto bound = rng_.pick<uint8_t>({0, 1, 1, 1, 1, 2, 2, 3});
  if (world_.hosts_that_lost_state() > world_.state_loss_budget({{}, {}, bound, bound})) return;

  const size_t size = 2 * size_t{bound} + 1;
  std::vector<ReplicaId> ids;
  for (const Member& member : control_plane.members()) ids.push_back(member.id);
  const size_t members = ids.size();
  const size_t kept =
      std::min(size, members) - rng_.below(1 + rng_.below(1 + std::min(size, members)));
  const size_t newcomers = size - kept;
  if (members + newcomers > kMaxReplicas || world_.hosts.size() + newcomers > kMaxHosts) return;

  while (ids.size() > kept) ids.erase(ids.begin() + static_cast<ptrdiff_t>(rng_.below(ids.size())));
  while (ids.size() < size) ids.push_back(world_.add_host()->id());
  const size_t before = control_plane.roster().ids.size();
  count(size > before ? Event::clusters_grown
                      : (size < before ? Event::clusters_shrunk : Event::replicas_replaced));
  if (overtakes) count(Event::targets_superseded);
  control_plane.aim_for(std::move(ids), bound, bound);
}

}  // namespace stampede::sim
