#include "sim/plan.h"

#include <cinttypes>

#include "sim/scheduler.h"

namespace stampede::sim {
namespace {

// Half of the time, replaces a default with something from `low` to `high`.
template <class Number>
void vary(Rng& rng, Number& value, uint64_t low, uint64_t high) {
  if (rng.one_in(2)) value = static_cast<Number>(rng.spread(low, high));
}

void choose_cluster(Rng& rng, Plan& plan) {
  ClusterSettings& cluster = plan.cluster;
  using Size = std::pair<uint8_t, uint8_t>;
  std::tie(plan.max_crashed, plan.max_rolled_back) =
      rng.one_in(12) ? rng.pick<Size>({{0, 0}, {0, 1}, {1, 0}, {1, 2}, {1, 3}, {2, 1}, {3, 3}})
                     : rng.pick<Size>({{1, 1}, {1, 1}, {2, 2}});
  if (rng.one_in(5)) {
    cluster.durability = Durability::kMemory;
  } else if (plan.max_rolled_back > 0 && rng.one_in(4)) {
    cluster.early_ackers = static_cast<uint8_t>(rng.between(1, plan.max_rolled_back));
    cluster.sync_schedule =
        rng.pick({SyncSchedule::kConstant, SyncSchedule::kRandom, SyncSchedule::kRoundRobin});
  }
  cluster.packet_bytes = static_cast<uint16_t>(rng.pick<size_t>(
      {kMinPacketBytes, kMinPacketBytes, 1024, kDefaultPacketBytes, kMaxPacketBytes}));
  cluster.use_sequencer = !rng.one_in(8);
  vary(rng, cluster.max_sessions, 1, 8);
  vary(rng, cluster.max_session_bytes, 32 << 10, 256 << 10);
}

void choose_tuning(Rng& rng, Tuning& tuning) {
  tuning.heartbeat_us = rng.pick<Micros>({10'000, 20'000});
  tuning.min_timeout_us = rng.pick<Micros>({2, 3, 5}) * tuning.heartbeat_us;
  tuning.distrust_us = rng.spread(10 * kMillisecond, 200 * kMillisecond);
  vary(rng, tuning.idle_heartbeat_us, tuning.heartbeat_us, 100 * kMillisecond);
  vary(rng, tuning.lazy_sync_us, 200, 20 * kMillisecond);
  vary(rng, tuning.reorder_us, 20, 2 * kMillisecond);
  tuning.window_slots = 1U << rng.between(3, 9);
  vary(rng, tuning.log_bytes, 256, 16 << 10);
  vary(rng, tuning.pinned_log_bytes, tuning.log_bytes, 4 * tuning.log_bytes);
  vary(rng, tuning.uncommitted_bytes, 2 << 10, 64 << 10);
  vary(rng, tuning.checkpoint_bytes, 1 << 10, 64 << 10);
  vary(rng, tuning.snapshot_chunk_bytes, 64, 4 << 10);
  vary(rng, tuning.cached_sessions, 2, 8);
  tuning.disk.block_bytes = 512;
  vary(rng, tuning.disk.flush_us, kMillisecond, 100 * kMillisecond);
  vary(rng, tuning.disk.retry_us, 2 * kMillisecond, 20 * kMillisecond);
  tuning.disk.transfer_bytes = 512U << rng.between(0, 6);
}

}  // namespace

Plan random_plan(Rng& rng, std::string_view protocol) {
  Plan plan;
  plan.cluster.protocol = protocol;
  choose_cluster(rng, plan);
  choose_tuning(rng, plan.tuning);
  plan.store.history_bytes = rng.spread(256, 8 << 10);
  vary(rng, plan.disk.max_latency_us, 30, 4 * kMillisecond);
  vary(rng, plan.latency_us, 10, 2 * kMillisecond);
  plan.disk.busy = rng.pick({0.0, 0.0, 0.1});
  plan.first_id = static_cast<uint32_t>(rng.pick({0, 0, 0, 3}));
  plan.id_step = static_cast<uint32_t>(rng.pick({1, 1, 1, 2}));
  return plan;
}

std::string describe(const Plan& plan) {
  const ClusterSettings& cluster = plan.cluster;
  return text("%zu replicas (F %u, M %u, %u early), %s, %s, packets of %u B, %u sessions, %" PRIu64
              " us a hop, disks up to %" PRIu64 " us, timeout %" PRIu64 " us, %u window slots",
              plan.replicas(), plan.max_crashed, plan.max_rolled_back, cluster.early_ackers,
              plan.in_memory() ? "in memory" : "on disk",
              cluster.use_sequencer ? "sequenced" : "host-only", cluster.packet_bytes,
              cluster.max_sessions, plan.latency_us, plan.disk.max_latency_us,
              plan.tuning.min_timeout_us, plan.tuning.window_slots);
}

}  // namespace stampede::sim
