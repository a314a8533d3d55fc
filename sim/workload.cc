#include "sim/workload.h"

#include <utility>

#include "sim/own_service.h"

namespace stampede::sim {
namespace {

constexpr size_t kMaxOpenCalls = 8;

}  // namespace

Workload::Workload(World& world)
    : world_(world),
      rng_(world.scheduler.rng),
      keys_(static_cast<unsigned>(rng_.spread(1, kMaxKeys))),
      mean_pause_us_(rng_.spread(6 * kMillisecond, 60 * kMillisecond)),
      read_share_(rng_.pick({0.1, 0.4, 0.8})),
      large_share_(rng_.pick({0.0, 0.03, 0.15})),
      lease_share_(rng_.one_in(5) && !world.plan.has_registers() && !has_own_service() ? 0.3 : 0) {
  for (uint64_t count = rng_.between(1, 4); count > 0; --count) {
    ClientConfig config = world.new_client_config();
    config.timeout_us = rng_.pick<Micros>({100, 300, 5000}) * kMillisecond;
    config.timeout_us += 100 * (world.plan.latency_us + world.plan.disk.max_latency_us);
    config.max_batch = rng_.pick<uint32_t>({1, 3, UINT32_MAX});
    config.max_queued_operations = rng_.pick<uint32_t>({16, 65'536, 65'536});
    clients_.push_back(&world.add_client(config));
  }
  tick();
}

void Workload::tick() {
  if (stopped_) return;
  submit(rng_.one_in(4) ? rng_.between(2, 4) : 1);
  world_.scheduler.after(rng_.below(2 * mean_pause_us_), [this] { tick(); });
}

void Workload::submit(size_t count) {
  Client& client = any_client();
  for (; count > 0 && client.open_calls() < kMaxOpenCalls && !stopped_; --count) {
    client.submit(next_operation());
  }
}

void Workload::burst() {
  world_.scheduler.tally.add(Event::bursts);
  Client& client = any_client();
  Micros delay = 0;
  for (uint64_t count = rng_.spread(8, 48); count > 0; --count) {
    world_.scheduler.after(delay += rng_.below(60), [this, &client] {
      if (client.alive() && !stopped_) client.submit(next_operation());
    });
  }
}

void Workload::overflow_reply() {
  constexpr size_t kCopies = 16;
  Client& client = any_client();
  client.put(kBulkyKey, kReplyBudgetBytes / kCopies);
  const bool writing = rng_.one_in(2);
  world_.scheduler.after(20 * kMillisecond, [this, &client, writing] {
    for (size_t i = 0; i < kCopies + 2 && client.alive() && !stopped_; ++i) {
      client.submit(writing ? put_and_get(0, world_.history.new_serial(), kBulkyKey)
                            : get(kBulkyKey));
    }
  });
}

void Workload::restart_client() {
  world_.scheduler.tally.add(Event::client_restarts);
  Client*& client = rng_.any_of(clients_);
  client = &world_.restart_client(*client, rng_.one_in(2) ? client->status().seen : WriteMark{});
}

void Workload::restart_stranded_clients() {
  const std::vector<Host*> members = world_.members();
  for (Client*& client : clients_) {
    const auto known = [&ids = client->known_replicas()](const Host* host) {
      return host->newest().alive() && std::count(ids.begin(), ids.end(), host->newest().id()) != 0;
    };
    if (std::any_of(members.begin(), members.end(), known)) continue;
    client = &world_.restart_client(*client, client->status().seen);
  }
}

Operation Workload::next_operation() {
  const auto key = static_cast<unsigned>(rng_.below(keys_));
  History& history = world_.history;
  if (has_own_service()) {
    const bool writes = !rng_.chance(read_share_);
    return own_operation(writes, history.new_serial(), rng_.next());
  }
  const bool registers = world_.plan.has_registers();
  if (rng_.chance(lease_share_)) return next_lease_operation(key);
  if (rng_.chance(read_share_)) {
    if (registers && !rng_.one_in(16)) return get(key);
    if (!rng_.one_in(6)) return rng_.one_in(4) ? get_all() : get(key);
    world_.scheduler.tally.add(Event::event_pages);
    const auto back = static_cast<int64_t>(rng_.below(4));
    return events_from(std::max<int64_t>(history.newest_revision() - back, 1));
  }
  const uint64_t serial = history.new_serial();
  if (rng_.chance(large_share_)) {
    const size_t packet_bytes = std::min<size_t>(world_.plan.cluster.packet_bytes, 3000);
    return put(key, serial, rng_.between(packet_bytes / 2, 4 * packet_bytes));
  }
  if (rng_.one_in(8)) return registers ? plain_erase(key) : erase(key, serial);
  if (rng_.one_in(registers ? 32 : 5))
    return put_if_newer(key, serial, history.newest_revision() - keys_);
  return put(key, serial, rng_.below(64));
}

Operation Workload::next_lease_operation(unsigned key) {
  const uint64_t serial = world_.history.new_serial();
  if (leases_.empty() || rng_.one_in(4)) {
    // Far from any id that the store picks, or that a rogue's few random bytes name.
    return grant_lease(leases_.emplace_back(Lease{static_cast<int64_t>(scramble(serial) >> 1)}).id);
  }
  Lease& lease = rng_.any_of(leases_);
  if (rng_.one_in(3) && !std::exchange(lease.renewed, true)) return renew_lease(lease.id);
  if (rng_.one_in(8) && !std::exchange(lease.revoked, true)) return revoke_lease(lease.id);
  return rng_.one_in(5) ? list_leases() : put_leased(key, serial, lease.id);
}

void Workload::await_lease_expiry() {
  if (leases_.empty()) return;
  world_.scheduler.run_for(kLeaseUs);
  const auto is_ours = [this](int64_t id) {
    return std::any_of(leases_.begin(), leases_.end(),
                       [=](const Lease& lease) { return lease.id == id; });
  };
  const Call* call = nullptr;
  world_.await("every lease to expire", [&] {
    if (call != nullptr && call->ok()) {
      const std::vector<int64_t> left = leases_of(call->result);
      if (std::none_of(left.begin(), left.end(), is_ours)) return true;
    }
    if (call == nullptr ||
        (call->done() && world_.scheduler.now() > call->ended_at + kLeaseUs / 8)) {
      call = &any_client().submit(list_leases());
    }
    return false;
  });
}

}  // namespace stampede::sim
