#include "sim/nemesis.h"

#include <utility>

namespace stampede::sim {

Nemesis::Nemesis(World& world, Workload& workload)
    : world_(world),
      workload_(workload),
      rng_(world.scheduler.rng),
      rogue_(world),
      mean_pause_us_(rng_.spread(8 * kMillisecond, 120 * kMillisecond)),
      reckless_(world.plan.in_memory() && rng_.one_in(3)) {
  std::vector<Fault> all = {
      &Nemesis::storm,
      &Nemesis::partition,
      &Nemesis::cut_one_way,
      &Nemesis::isolate_enclave,
      &Nemesis::flood_junk,
      &Nemesis::kill_control_plane,
      &Nemesis::misbehave,
      &Nemesis::burst,
      &Nemesis::restart_client,
      &Nemesis::pause,
      &Nemesis::upset_clock,
      &Nemesis::restart,
      &Nemesis::clone,
      &Nemesis::change_host_memory,
      &Nemesis::rotate_keys,
      &Nemesis::move_leader,
      &Nemesis::withhold_directives,
  };
  if (world.plan.cluster.use_sequencer) {
    all.insert(all.end(), {&Nemesis::skip_stamps, &Nemesis::reset_counter, &Nemesis::equivocate,
                           &Nemesis::exhaust_counter, &Nemesis::censor, &Nemesis::kill_sequencer});
  }
  if (!world.plan.in_memory()) {
    all.insert(all.end(), {&Nemesis::lose_power, &Nemesis::lose_all_power, &Nemesis::roll_back,
                           &Nemesis::damage_disk, &Nemesis::fill_disk, &Nemesis::fail_disk,
                           &Nemesis::fake_disk, &Nemesis::request_snapshot});
  }
  for (uint64_t kinds = rng_.spread(2, 24); kinds > 0; --kinds) faults_.push_back(rng_.any_of(all));
  if (world.plan.cluster.is_ordered() && rng_.one_in(3)) {
    faults_.insert(faults_.end(), 1 + faults_.size() / 6, &Nemesis::change_members);
  }

  // A view change is over in a moment, so chance alone would seldom strike in the middle of one.
  world.auditors.on_install = [this](ReplicaProcess& /*enclave*/) {
    if (!std::exchange(in_ambush_, false)) return;
    later(rng_.below(4 * world_.plan.latency_us), [this] { strike(); });
  };
  // A megabyte is costly, so this is rare, and only where packets are large.
  if (world.plan.cluster.packet_bytes == kMaxPacketBytes && rng_.one_in(5)) {
    later(duration(), [this] { workload_.overflow_reply(); });
  }
  archive_disk();
  schedule_strike();
}

void Nemesis::schedule_strike() {
  later(rng_.below(2 * mean_pause_us_), [this] {
    // A fault does most harm while operations are under way.
    workload_.submit(rng_.below(3));
    const Micros round_trip = 4 * world_.plan.latency_us + world_.plan.disk.max_latency_us;
    later(rng_.below(round_trip), [this] {
      strike();
      workload_.submit(rng_.below(3));
    });
    in_ambush_ = rng_.one_in(3);
    schedule_strike();
  });
}

void Nemesis::strike() {
  if (rng_.one_in(2)) archive_disk();
  (this->*rng_.any_of(faults_))();
}

void Nemesis::stop() {
  stopped_ = true;
  for (ReplicaProcess* enclave : tainted_) {
    Host& host = world_.host_of(*enclave);
    if (enclave == &host.newest()) host.restart();
    enclave->stop();
  }
  // Clones that stay must not hinder the others.
  if (rng_.one_in(2)) return;
  for (Host& host : world_.hosts) {
    for (const auto& enclave : host.enclaves()) {
      if (enclave.get() != &host.newest()) enclave->stop();
    }
  }
}

void Nemesis::later(Micros delay, std::function<void()> action) {
  world_.scheduler.after(delay, [this, action = std::move(action)] {
    if (!stopped_) action();
  });
}

Micros Nemesis::duration() {
  const Micros timeout = world_.plan.tuning.min_timeout_us;
  return rng_.one_in(3) ? rng_.spread(100, timeout) : rng_.spread(timeout, 8 * timeout);
}

Host& Nemesis::victim() {
  const ReplicaProcess* leader = world_.leader();
  return leader != nullptr && rng_.one_in(3) ? world_.host_of(*leader) : rng_.any_of(world_.hosts);
}

Node& Nemesis::any_process() {
  if (rng_.one_in(6)) return workload_.any_client();
  Host& host = victim();
  ReplicaProcess& older = *rng_.any_of(host.enclaves());
  return older.alive() ? older : host.newest();
}

Places Nemesis::any_places() { return rng_.next(); }

}  // namespace stampede::sim
