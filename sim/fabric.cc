#include "sim/fabric.h"

#include "enclave/wire/limits.h"
#include "sim/describe.h"

namespace stampede::sim {
namespace {

constexpr size_t kRecordedPackets = 256;
constexpr Micros kMaxDelayUs = 300 * kMillisecond;

}  // namespace

Places Fabric::new_place() {
  STAMPEDE_CHECK(places_ < 64);
  return Places{1} << places_++;
}

void Fabric::send(const Node& from, Peer to, ByteView packet) {
  const Packet copy = std::make_shared<const Bytes>(packet.copy());
  wiretap_.inspect(from, to, copy);
  if (recorded_.size() < kRecordedPackets) {
    recorded_.emplace_back(to, copy);
  } else if (scheduler_.rng.one_in(4)) {
    scheduler_.rng.any_of(recorded_) = {to, copy};
  }
  if (strikes(weather.replay, Event::packets_replayed)) replay();

  const auto found = nodes_.find(to);
  if (found == nodes_.end()) return;
  for (Node* node : found->second) {
    if (!node->alive()) continue;
    Parcel parcel{node, copy};
    const bool stopped = filtered({from, *node, packet}, parcel);
    const bool lost = !stopped && strikes(weather.loss, Event::packets_lost);
    if (scheduler_.tracing()) {
      const char* arrow = stopped ? "-| " : (lost ? "-x " : "-> ");
      scheduler_.note(from.name(), arrow + node->name() + "  " + describe(wiretap_, packet));
    }
    if (!stopped && !lost) carry(std::move(parcel));
  }
}

bool Fabric::filtered(const Hop& hop, const Parcel& parcel) {
  for (auto& [rule, filter] : filters_) {
    if (!filter.match(hop)) continue;
    if (filter.holds) filter.held.push_back(parcel);
    return true;
  }
  return false;
}

void Fabric::carry(Parcel parcel) {
  Rng& rng = scheduler_.rng;
  Micros delay = latency_us;
  if (strikes(weather.reorder, Event::packets_reordered)) delay += rng.spread(10, kMillisecond);
  if (strikes(weather.delay, Event::packets_delayed)) delay += rng.spread(500, kMaxDelayUs);
  if (strikes(weather.duplicate, Event::packets_duplicated)) {
    arrive(latency_us + rng.spread(1, kMaxDelayUs), parcel);
  }
  if (strikes(weather.corrupt, Event::packets_corrupted)) parcel.packet = corrupt(*parcel.packet);
  arrive(delay, std::move(parcel));
}

void Fabric::arrive(Micros delay, Parcel parcel) {
  scheduler_.after(delay, [parcel = std::move(parcel)] { parcel.to->deliver(parcel.packet); });
}

bool Fabric::strikes(double chance, Event event) {
  if (!scheduler_.rng.chance(chance)) return false;
  scheduler_.tally.add(event);
  return true;
}

Packet Fabric::corrupt(const Bytes& packet) {
  Rng& rng = scheduler_.rng;
  Bytes changed = packet;
  if (packet.empty() || rng.one_in(8)) {
    changed.resize(packet.size() + rng.spread(1, 2 * kMaxPacketBytes));
  } else if (rng.one_in(8)) {
    changed.resize(rng.below(packet.size()));
  } else {
    const size_t reach = rng.one_in(2) ? kHeaderBytes : packet.size();
    const size_t at = rng.below(std::min(reach, packet.size()));
    changed[at] ^= 1 << rng.below(8);
  }
  return std::make_shared<const Bytes>(std::move(changed));
}

void Fabric::replay() {
  auto [to, packet] = scheduler_.rng.any_of(recorded_);
  if (strikes(0.25, Event::packets_misdelivered)) to = scheduler_.rng.any_of(recorded_).first;
  for (Node* node : nodes_[to]) {
    if (!node->alive()) continue;
    if (scheduler_.tracing()) {
      scheduler_.note("replay", "-> " + node->name() + "  " + describe(wiretap_, *packet));
    }
    arrive(latency_us, {node, packet});
  }
}

Fabric::Rule Fabric::cut(Places from, Places to) {
  return drop([=](const Hop& hop) { return (hop.from.place() & from) && (hop.to.place() & to); });
}

Fabric::Rule Fabric::isolate(Places side) {
  return drop([=](const Hop& hop) {
    return ((hop.from.place() & side) == 0) != ((hop.to.place() & side) == 0);
  });
}

Fabric::Rule Fabric::add(Filter filter) {
  const Rule rule{++rules_};
  filters_.emplace(rule, std::move(filter));
  return rule;
}

void Fabric::lift(Rule rule) {
  const auto found = filters_.find(rule);
  if (found == filters_.end()) return;
  for (Parcel& parcel : found->second.held) arrive(latency_us, std::move(parcel));
  filters_.erase(found);
}

void Fabric::lift_all() {
  while (!filters_.empty()) lift(filters_.begin()->first);
}

}  // namespace stampede::sim
