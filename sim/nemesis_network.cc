// Faults of the network, the sequencer and the clients.
#include "sim/nemesis.h"

namespace stampede::sim {

void Nemesis::storm() {
  const auto some = [this](double most) { return rng_.one_in(2) ? 0 : most / rng_.spread(1, 16); };
  world_.fabric.weather = {some(0.4), some(0.2), some(0.6), some(0.2), some(0.2), some(0.2)};
  later(2 * duration(), [this] { world_.fabric.weather = {}; });
}

void Nemesis::lift_later(Fabric::Rule rule) {
  later(duration(), [this, rule] { world_.fabric.lift(rule); });
}

void Nemesis::partition() {
  count(Event::two_way_partitions);
  lift_later(world_.fabric.isolate(any_places()));
}

// Clients and the sequencer may still reach it, as they do a deposed leader.
void Nemesis::isolate_enclave() {
  count(Event::two_way_partitions);
  const Places alone = any_process().place();
  Places others = rng_.one_in(2) ? kEverywhere : 0;
  for (const Host& host : world_.hosts) others |= rng_.one_in(5) ? 0 : host->place();
  const Fabric::Match crosses = [=](const Hop& hop) {
    return (hop.from.place() == alone && (hop.to.place() & others) != 0) ||
           (hop.to.place() == alone && (hop.from.place() & others) != 0);
  };
  lift_later(rng_.one_in(4) ? world_.fabric.hold(crosses) : world_.fabric.drop(crosses));
}

void Nemesis::cut_one_way() {
  count(Event::one_way_partitions);
  Places from = rng_.one_in(4) ? world_.sequencer.place() : any_process().place();
  Places to = rng_.one_in(2) ? kEverywhere : any_places();
  if (rng_.one_in(2)) std::swap(from, to);
  lift_later(world_.fabric.cut(from, to));
}

void Nemesis::flood_junk() {
  const Micros span = duration();
  for (uint64_t packets = rng_.spread(1, 32); packets > 0; --packets) {
    later(rng_.below(span), [this] { rogue_.send_junk(rogue_.any_address()); });
  }
}

void Nemesis::skip_stamps() {
  world_.sequencer.skip = rng_.pick({0.05, 0.3});
  later(duration(), [this] { world_.sequencer.skip = 0; });
}

void Nemesis::reset_counter() {
  count(Event::counters_reset);
  Sequencer& sequencer = world_.sequencer;
  const uint64_t back = rng_.one_in(2) ? sequencer.next_number() : rng_.spread(1, 16);
  sequencer.set_next_number(std::max(sequencer.next_number(), back + 1) - back);
}

void Nemesis::exhaust_counter() {
  count(Event::counters_exhausted);
  world_.sequencer.set_next_number(STAMPEDE_LAST_SEQUENCE - rng_.below(32));
}

void Nemesis::equivocate() {
  world_.sequencer.equivocate = rng_.pick({0.2, 1.0});
  workload_.submit(1);
  workload_.submit(1);
  later(duration(), [this] { world_.sequencer.equivocate = 0; });
}

// The leader's probes still come back, so only the clients can tell.
void Nemesis::censor() {
  const uint64_t censored = any_places() | (rng_.one_in(2) ? kEverywhere : 0);
  world_.sequencer.steer = [this, censored](ByteView packet) {
    Header header;
    if (!header.parse(packet, world_.plan.cluster.group) || header.kind != PacketKind::kOrdered ||
        (censored >> header.sender % 64 & 1) == 0) {
      return kAllReplicas;
    }
    count(Event::packets_censored);
    return Audience{};
  };
  later(duration(), [this] { world_.sequencer.steer = nullptr; });
}

void Nemesis::kill_sequencer() {
  count(Event::sequencer_deaths);
  world_.sequencer.crash();
  world_.sequencer_up = false;
  later(duration(), [this] { world_.sequencer_up = true; });
}

void Nemesis::kill_control_plane() {
  count(Event::control_plane_outages);
  world_.control_plane_up = false;
  later(duration(), [this] { world_.control_plane_up = true; });
}

void Nemesis::misbehave() {
  const auto deed = rng_.pick({&Rogue::send_malformed, &Rogue::send_oversized, &Rogue::complain,
                               &Rogue::reuse_number, &Rogue::claim_write_is_read});
  const Micros span = duration();
  for (uint64_t times = rng_.spread(1, 16); times > 0; --times) {
    later(rng_.below(span), [this, deed] { (rogue_.*deed)(); });
  }
}

}  // namespace stampede::sim
