#include "sim/workload.h"

namespace stampede::sim {
namespace {

constexpr size_t kMaxOpenCalls = 8;

}  // namespace

Workload::Workload(World& world)
    : world_(world),
      rng_(world.scheduler.rng),
      keys_(static_cast<unsigned>(rng_.spread(1, 16))),
      mean_pause_us_(rng_.spread(6 * kMillisecond, 60 * kMillisecond)),
      read_share_(rng_.pick({0.1, 0.4, 0.8})),
      large_share_(rng_.pick({0.0, 0.03, 0.15})) {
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

Operation Workload::next_operation() {
  const auto key = static_cast<unsigned>(rng_.below(keys_));
  if (rng_.chance(read_share_)) return rng_.one_in(4) ? get_all() : get(key);
  History& history = world_.history;
  const uint64_t serial = history.new_serial();
  if (rng_.chance(large_share_)) {
    const size_t packet_bytes = std::min<size_t>(world_.plan.cluster.packet_bytes, 3000);
    return put(key, serial, rng_.between(packet_bytes / 2, 4 * packet_bytes));
  }
  if (rng_.one_in(8)) return erase(key, serial);
  if (rng_.one_in(5)) return put_if_newer(key, serial, history.newest_revision() - keys_);
  return put(key, serial, rng_.below(64));
}

}  // namespace stampede::sim
