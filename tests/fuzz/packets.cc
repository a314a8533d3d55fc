// Packets into live replicas and a live ClientCore. A simulated cluster plays a short script that
// needs most kinds of message, and the input changes chosen packets in flight: as the network can,
// or under the sender's own key, so that they get past the shield to the parsers.
// Links: stampede_sim
#include <fuzzer/FuzzedDataProvider.h>

#include "enclave/shield/channel.h"
#include "sim/world.h"

namespace stampede::sim {
namespace {

enum class Forger : uint8_t { kNetwork, kClient, kReplica, kMaxValue = kReplica };

class Tamperer final : private Network {
 public:
  Tamperer(World& world, FuzzedDataProvider& input, Forger forger)
      : world_(world), input_(input), forger_(forger), to_pass_(input.ConsumeIntegral<uint8_t>()) {}

  // True if it has delivered something else in the packet's place.
  bool replaces(const Hop& hop) {
    Header header;
    if (input_.remaining_bytes() == 0 || !header.parse(hop.packet, world_.plan.cluster.group) ||
        !holds_key(header) || to_pass_-- > 0) {
      return false;
    }
    to_pass_ = input_.ConsumeIntegral<uint8_t>();
    receiver_ = &hop.to;
    if (forger_ == Forger::kNetwork) {
      send({}, changed(hop.packet.copy()));
    } else if (const auto opened = world_.wiretap.open(hop.packet)) {
      Link link{*this, header.group, kMaxPacketBytes, header.counter - 1};
      Outbox outbox(link, KeyGeneration{header.key_tag()}, opened->key, header.kind, header.sender,
                    header.context, {});
      outbox.add_fields(Rest{changed(opened->plain)});
      outbox.flush();
    }
    return true;
  }

 private:
  bool holds_key(const Header& header) const {
    if (forger_ == Forger::kNetwork) return true;
    const bool clients = header.kind == PacketKind::kOrdered || header.kind == PacketKind::kDirect;
    return header.stamp.epoch == Epoch{} && clients == (forger_ == Forger::kClient);
  }

  Bytes changed(Bytes bytes) {
    for (int edits = input_.ConsumeIntegralInRange(1, 4); edits > 0; --edits) {
      const auto at = input_.ConsumeIntegralInRange<size_t>(0, bytes.size());
      const Bytes patch = input_.ConsumeBytes<uint8_t>(input_.ConsumeIntegralInRange(0, 63));
      const size_t end = at + patch.size();
      bytes.resize(input_.ConsumeBool() ? end : std::max(end, bytes.size()));
      std::copy(patch.begin(), patch.end(), bytes.begin() + static_cast<ptrdiff_t>(at));
    }
    return bytes;
  }

  void send(Peer /*to*/, ByteView packet) override {
    receiver_->deliver(std::make_shared<const Bytes>(packet.copy()));
  }

  World& world_;
  FuzzedDataProvider& input_;
  Forger forger_;
  unsigned to_pass_;
  Node* receiver_ = nullptr;
};

void play(World& world, Client& client) {
  const auto exchange = [&] {
    client.put(1, 1200);
    client.put(2);
    client.submit(get_all());
    world.scheduler.run_until([&] { return client.open_calls() == 0; }, 200 * kMillisecond);
  };
  exchange();
  world.sequencer.set_next_number(world.sequencer.next_number() + 1);
  exchange();
  world.hosts[2].restart_on(SimulatedDisk(1));
  world.scheduler.run_until([&] { return world.hosts[2]->has_installed(); }, 200 * kMillisecond);
  world.hosts[0].kill();
  exchange();
}

void run(FuzzedDataProvider input) {
  Plan plan;
  plan.cluster.packet_bytes = kMinPacketBytes;
  plan.tuning.log_bytes = 256;
  plan.tuning.window_slots = 64;
  plan.tuning.distrust_us = 20 * kMillisecond;
  plan.tuning.disk.block_bytes = 512;
  World world(1, plan, nullptr);
  const auto forger = input.ConsumeEnum<Forger>();
  Tamperer tamperer(world, input, forger);
  world.fabric.drop([&](const Hop& hop) { return tamperer.replaces(hop); });

  // The network must break no promise, and a client none but those made to itself. Replicas trust
  // each other: what one of them forges must only never crash the receiver.
  if (forger != Forger::kNetwork) world.history.ignore_results();
  try {
    Client& client = world.add_client();
    play(world, client);
    if (forger == Forger::kReplica) return;
    if (forger == Forger::kClient) world.restart_client(client, {});
    world.finish();
  } catch (const Violation&) {
    if (forger != Forger::kReplica) throw;
  }
}

}  // namespace
}  // namespace stampede::sim

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  stampede::sim::run(FuzzedDataProvider(data, size));
  return 0;
}
