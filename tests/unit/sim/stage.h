// What scripted scenarios play on: a cluster at the product's own settings, in a sequenced view.
//
// A script plays the adversary. The world's checks run all the while and throw a Violation, and a
// script that stays within M ends with finish(). STAMPEDE_SIM_TRACE=1 prints the trace.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "sim/world.h"

namespace stampede::sim {

constexpr unsigned kKey = 1;

inline Plan five_replicas() {
  Plan plan;
  plan.max_crashed = plan.max_rolled_back = 2;
  return plan;
}

class Stage : public World {
 public:
  explicit Stage(const Plan& settings = {})
      : World(1, settings, std::getenv("STAMPEDE_SIM_TRACE") != nullptr ? stdout : nullptr),
        writer(add_client()),
        reader(add_client()) {
    await_sequenced_path();
    await_progress();
    await_convergence();
    // The witness is a second line of defence, which would hide a hole in the first.
    control_plane_up = false;

    const ReplicaStatus status = leader()->status();
    const auto rank = [&](const Host* host) {
      const auto& fast = status.fast_set;
      return std::make_tuple(host->newest().id() != status.self.id,
                             std::count(fast.begin(), fast.end(), host->newest().id()) == 0,
                             host->newest().id());
    };
    for (Host& host : hosts) cast_.push_back(&host);
    std::sort(cast_.begin(), cast_.end(),
              [&](const Host* a, const Host* b) { return rank(a) < rank(b); });
  }

  // The hosts: the leader, then the rest of the fast set, then the others.
  template <size_t N>
  auto cast() const {
    return cast(std::make_index_sequence<N>());
  }

  // From now on these nodes and the sequencer hear each other, and nobody else hears anything.
  void scene(std::initializer_list<Places> nodes) {
    Places present = sequencer.place();
    for (const Places node : nodes) present |= node;
    fabric.lift(scene_);
    scene_ = fabric.drop([present](const Hop& hop) {
      return (hop.from.place() & present) == 0 || (hop.to.place() & present) == 0;
    });
  }

  template <class... Messages>
  Fabric::Match carrying() const {
    return [this](const Hop& hop) { return wiretap.carries<Messages...>(hop.packet); };
  }

  // Whether the call succeeds within `limit`.
  bool succeeds(const Call& call, Micros limit = kSecond) {
    scheduler.run_until([&] { return call.done(); }, limit);
    return call.ok();
  }

  // A write that the sequencer stamps for these hosts alone. From then on it drops all else.
  const Call& put_only_to(Client& client, std::initializer_list<const Host*> receivers) {
    Audience audience = 0;
    for (const Host* host : receivers) audience |= 1U << raw(host->newest().id());
    sequencer.steer = [audience, id = raw(client.config().client)](ByteView packet) mutable {
      const bool theirs = load_be<uint32_t>(packet.data() + STAMPEDE_SENDER_OFFSET) == id;
      return theirs ? std::exchange(audience, 0) : 0;
    };
    const Call& call = client.put(kKey);
    scheduler.run_for(2 * kMillisecond);
    return call;
  }

  // Hosts keep from their old enclaves each packet that is addressed to a newer one.
  void hide_successors() {
    fabric.drop([this](const Hop& hop) {
      const auto* enclave = dynamic_cast<const ReplicaProcess*>(&hop.to);
      Header header;
      return enclave != nullptr && header.parse(hop.packet, plan.cluster.group) &&
             header.kind == PacketKind::kPeer &&
             header.replica_context().receiver_incarnation > enclave->status().self.incarnation;
    });
  }

  void await_view_after(const ViewNumber& old, const Host& host) {
    await("a new view", [&] { return host->view() > old; });
  }

  uint64_t total(Counter counter) const {
    uint64_t sum = 0;
    for (const Host& host : hosts) sum += host->status().counters[counter];
    return sum;
  }

  Client& writer;
  Client& reader;

 private:
  template <size_t... Index>
  auto cast(std::index_sequence<Index...> /*indices*/) const {
    return std::tie(*cast_.at(Index)...);
  }

  std::vector<Host*> cast_;
  Fabric::Rule scene_{};
};

}  // namespace stampede::sim
