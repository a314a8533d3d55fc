// Faults of the hosts: their processes, clocks, disks and memory.
#include "sim/nemesis.h"

namespace stampede::sim {
namespace {

constexpr unsigned kMaxClones = 12;
constexpr size_t kArchivedDisks = 4;

}  // namespace

void Nemesis::pause() {
  count(Event::pauses);
  Node& process = any_process();
  process.pause();
  later(duration(), [&process] { process.resume(); });
}

void Nemesis::upset_clock() {
  Node& process = any_process();
  if (rng_.one_in(3)) {
    count(Event::clock_jumps);
    const auto forward = static_cast<int64_t>(rng_.spread(kMillisecond, 3600 * kSecond));
    return process.jump_clock(rng_.one_in(3) ? -static_cast<int64_t>(duration() / 8) : forward);
  }
  const uint64_t rate = rng_.one_in(2) ? 0 : rng_.spread(2, 64);
  count(rate == 0 ? Event::frozen_clocks : Event::racing_clocks);
  process.set_clock_rate(rate);
  later(duration() / (1 + rate / 8), [&process] { process.set_clock_rate(1); });
}

bool Nemesis::may_kill(const Host& host) {
  if (!world_.plan.in_memory() || world_.may_lose_state(host)) return true;
  cluster_lost_ = reckless_;
  return reckless_;
}

Host* Nemesis::host_within_budget() {
  Host& host = victim();
  if (!world_.control_plane_up) return nullptr;
  return (world_.plan.in_memory() ? may_kill(host) : world_.may_lose_state(host)) ? &host : nullptr;
}

void Nemesis::restart_later(Host& host, Micros delay) {
  later(delay, [this, &host] {
    if (host->alive()) return;
    if (!world_.control_plane_up) return restart_later(host, 10 * kMillisecond);
    count(Event::restarts);
    host.restart();
  });
}

void Nemesis::restart() {
  Host& host = victim();
  if (!may_kill(host)) return;
  host.kill();
  restart_later(host, duration());
}

void Nemesis::lose_power() {
  count(Event::power_losses);
  Host& host = victim();
  host.lose_power();
  restart_later(host, duration());
}

void Nemesis::lose_all_power() {
  count(Event::total_power_losses);
  for (Host& host : world_.hosts) {
    host.lose_power();
    restart_later(host, duration() / 4);
  }
}

void Nemesis::archive_disk() {
  if (world_.plan.in_memory()) return;
  const Host& host = rng_.any_of(world_.hosts);
  std::vector<SimulatedDisk>& disks = archive_[host->id()];
  if (disks.size() == kArchivedDisks) disks.erase(disks.begin() + 1);
  disks.push_back(host->disk);
}

// A copy from the archive, or the disk of one of its enclaves, running or long dead.
SimulatedDisk Nemesis::old_disk(Host& host) {
  const std::vector<SimulatedDisk>& disks = archive_[host->id()];
  SimulatedDisk disk =
      disks.empty() || rng_.one_in(3) ? rng_.any_of(host.enclaves())->disk : rng_.any_of(disks);
  disk.behavior = world_.plan.disk;
  disk.lose_power();
  return disk;
}

void Nemesis::clone() {
  Host* host = clones_ < kMaxClones ? host_within_budget() : nullptr;
  if (host == nullptr) return;
  count(Event::clones);
  ++clones_;
  ReplicaProcess& original = host->newest();
  ReplicaProcess& copy = rng_.one_in(2) ? host->clone() : host->clone_on(old_disk(*host));
  // An original that meets its successor stops, so its host keeps it asleep or out of earshot.
  if (rng_.one_in(2)) {
    original.pause();
    later(2 * duration(), [&original] { original.resume(); });
  } else if (rng_.one_in(2)) {
    lift_later(world_.fabric.isolate((any_places() | original.place()) & ~copy.place()));
  }
}

void Nemesis::roll_back() {
  Host* host = host_within_budget();
  if (host == nullptr) return;
  if (rng_.one_in(5)) {
    count(Event::disks_emptied);
    host->restart_on(SimulatedDisk(rng_.next(), world_.plan.disk));
  } else if (Host& other = rng_.any_of(world_.hosts); &other != host && rng_.one_in(4)) {
    count(Event::disks_swapped);
    host->restart_on(old_disk(other));
  } else {
    count(Event::rollbacks);
    host->restart_on(old_disk(*host));
  }
}

void Nemesis::damage_disk() {
  Host* host = host_within_budget();
  if (host == nullptr) return;
  count(Event::disks_damaged);
  host->kill();
  SimulatedDisk disk = host->newest().disk;
  for (uint64_t times = rng_.between(1, 2); times > 0; --times) {
    const SimulatedDisk other = old_disk(rng_.one_in(4) ? rng_.any_of(world_.hosts) : *host);
    disk.damage(static_cast<DiskDamage>(rng_.below(kDiskDamageKinds)), other);
  }
  host->restart_on(std::move(disk));
}

void Nemesis::mend_disk_later(Host& host) {
  later(duration(), [&host] {
    host->disk.behavior.capacity_bytes = UINT64_MAX;
    host->disk.behavior.failure = host->disk.behavior.stall = 0;
  });
}

void Nemesis::fill_disk() {
  count(Event::disks_full);
  Host& host = victim();
  host->disk.behavior.capacity_bytes = host->disk.used_bytes() + rng_.below(4096);
  mend_disk_later(host);
}

void Nemesis::fail_disk() {
  count(Event::disks_failing);
  Host& host = victim();
  (rng_.one_in(3) ? host->disk.behavior.stall : host->disk.behavior.failure) =
      rng_.pick({0.2, 1.0});
  mend_disk_later(host);
}

void Nemesis::fake_disk() {
  Host* host = host_within_budget();
  if (host == nullptr) return;
  count(Event::disks_lying);
  host->lose_state();
  ReplicaProcess& enclave = *tainted_.emplace_back(&host->newest());
  (rng_.one_in(2) ? enclave.disk.behavior.faked_sync : enclave.disk.behavior.lie) =
      rng_.pick({0.2, 1.0});
  later(duration(), [this, host, &enclave] {
    enclave.stop();
    restart_later(*host, 0);
  });
}

void Nemesis::change_host_memory() {
  Host& host = victim();
  if (!host->alive() || !may_kill(host)) return;
  count(Event::host_memory_changes);
  if (world_.plan.in_memory()) host.lose_state();
  ReplicaProcess& enclave = *tainted_.emplace_back(&host.newest());
  enclave.change_host_memory();
  later(2 * duration(), [this, &host, &enclave] {
    enclave.stop();
    restart_later(host, 0);
  });
}

void Nemesis::request_snapshot() { victim()->request_snapshot(); }

}  // namespace stampede::sim
