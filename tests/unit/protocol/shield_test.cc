#include "enclave/shield/shield.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "tests/unit/protocol/configs.h"

namespace stampede {
namespace {

struct Capture final : Network {
  void send(Peer /*to*/, ByteView packet) override { packets.push_back(packet.copy()); }
  std::vector<Bytes> packets;
};

struct Delivered final : ShieldSink {
  void on_stamped(const Stamped& packet) override {
    ++(packet.record.empty() ? junk : packet.replayed ? replays : requests);
  }
  void on_direct_request(ByteView /*record*/) override { ++requests; }
  void on_client_messages(const Caller& /*caller*/, ByteView /*messages*/) override {}
  void on_peer_messages(MemberIndex /*from*/, ByteView /*messages*/) override { ++peer_packets; }
  int requests = 0;
  int junk = 0;
  int replays = 0;
  int peer_packets = 0;
};

Table table(uint32_t first, uint32_t second) {
  return {{{}, ReplicaId{0}, Incarnation{first}},
          {{}, ReplicaId{1}, Incarnation{second}},
          {{}, ReplicaId{2}, Incarnation{1}}};
}

struct Node {
  Node(MemberIndex index, const Table& members)
      : config(test_config(members)),
        known(members, members.back().id),
        shield(config, members[index], known, network, counters, UINT64_MAX) {
    shield.expect_epoch(Epoch{1});
  }
  void receive(const Bytes& packet) { shield.receive(Untrusted(packet), 1, delivered); }
  Bytes packet_to(MemberIndex peer) {
    shield.to_peer(peer).add(Standing{});
    shield.flush();
    return network.packets.back();
  }

  ReplicaConfig config;
  Incarnations known;
  Capture network;
  Counters counters;
  Shield shield;
  Delivered delivered;
};

Bytes ordered_request(const TrafficKeys& keys) {
  Capture network;
  Link link{network, GroupId{}, kDefaultPacketBytes};
  const SessionId session{7};
  Outbox outbox(link, keys.generation, request_key(client_key(keys, ClientId{1}), session),
                PacketKind::kOrdered, 1, session, group_peer());
  outbox.add_fields(Request{ClientMessage::kWrite});
  outbox.flush();
  return network.packets.back();
}

Bytes stamped(Bytes packet, const TrafficKeys& keys, uint32_t sequence) {
  stampede_stamp(packet.data(), stamp_key(keys, GroupId{}, Epoch{1}).data(), 1, sequence);
  return packet;
}

TEST(ReplayWindow, AgreesWithASetOfAllCounters) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): seeded to be repeatable.
  ReplayWindow window;
  std::set<uint64_t> seen;
  uint64_t highest = 0;
  for (int i = 0; i < 100'000; ++i) {
    const uint64_t reach = uint64_t{1} << random() % 13;
    const uint64_t counter = highest + random() % reach - std::min(highest, random() % reach);
    highest = std::max(highest, counter);
    const bool in_span = highest - counter < ReplayWindow::kSpan;
    ASSERT_EQ(window.accept(counter), in_span && seen.insert(counter).second) << counter;
  }
}

TEST(Shield, AChangeToAnyByteOrLengthOfAPeerPacketIsRefused) {
  Node sender(0, table(1, 1));
  Node receiver(1, table(1, 1));
  const Bytes packet = sender.packet_to(1);
  for (size_t i = 0; i < packet.size(); ++i) {
    // Without an epoch, the rest of the stamp means nothing and is not read.
    if (i >= STAMPEDE_SEQUENCE_OFFSET && i < STAMPEDE_TAG_OFFSET) continue;
    Bytes changed = packet;
    changed[i] ^= 1;
    receiver.receive(changed);
    receiver.receive(ByteView(packet).sub(0, i).copy());
  }
  EXPECT_EQ(receiver.delivered.peer_packets, 0);
  EXPECT_EQ(receiver.known.table(), table(1, 1));

  receiver.receive(packet);
  receiver.receive(packet);
  EXPECT_EQ(receiver.delivered.peer_packets, 1);
  EXPECT_EQ(receiver.counters[Counter::rejected_replayed], 1U);
}

TEST(Shield, APacketIsGoodForOneIncarnationOfEachEnd) {
  Node old_sender(0, table(1, 1));
  Node new_sender(0, table(2, 1));
  Node receiver(1, table(1, 1));
  Node restarted_receiver(1, table(2, 2));

  const Bytes packet = new_sender.packet_to(1);
  receiver.receive(packet);
  receiver.receive(old_sender.packet_to(1));
  restarted_receiver.receive(packet);

  EXPECT_EQ(receiver.delivered.peer_packets, 1);
  EXPECT_EQ(receiver.known.table(), table(2, 1));
  EXPECT_EQ(restarted_receiver.delivered.peer_packets, 0);
  EXPECT_EQ(restarted_receiver.counters[Counter::rejected_old_incarnation], 1U);
}

TEST(Shield, OnlyAGenuineStampTakesASlot) {
  Node node(0, table(1, 1));
  const TrafficKeys& keys = node.config.directive.keys.back();
  const Bytes request = ordered_request(keys);

  node.receive(request);
  EXPECT_EQ(node.counters[Counter::rejected_unstamped], 1U);
  Bytes renumbered = stamped(request, keys, 1);
  renumbered[STAMPEDE_SEQUENCE_OFFSET + 3] = 2;
  node.receive(renumbered);
  EXPECT_EQ(node.counters[Counter::rejected_bad_stamp], 1U);
  EXPECT_EQ(node.delivered.requests + node.delivered.junk, 0);

  Bytes damaged = stamped(request, keys, 1);
  damaged.back() ^= 1;
  node.receive(damaged);
  node.receive(stamped(request, keys, 1));
  node.receive(stamped(request, keys, 2));
  EXPECT_EQ(node.delivered.junk, 1);
  EXPECT_EQ(node.delivered.requests, 1);
  EXPECT_EQ(node.delivered.replays, 1);
}

TEST(Shield, AClientThatLeftTheCacheGetsNoNonceTwice) {
  Node node(0, table(1, 1));
  node.config.tuning.cached_sessions = 2;
  std::set<std::pair<uint8_t, uint64_t>> nonces;
  for (uint8_t i = 0; i < 60; ++i) {
    const auto session = static_cast<uint8_t>(i / 2 % 3);
    node.shield.clients().to({{{}, ClientId{1}, {session}}}).add(ViewInfo{});
    node.shield.flush();
    Header header;
    ASSERT_TRUE(header.parse(node.network.packets.back(), GroupId{}));
    EXPECT_TRUE(nonces.emplace(session, header.counter).second);
  }
}

TEST(Shield, ARetiredKeyAndARevokedClientAreRefused) {
  Node node(0, table(1, 1));
  Node peer(1, table(1, 1));
  Directive& directive = node.config.directive;
  const TrafficKeys old_keys = directive.keys.back();
  const TrafficKeys new_keys = test_vault().add_generation(Epoch{2}, 1);
  const auto direct_request = [](const TrafficKeys& keys, uint8_t session) {
    Capture network;
    Link link{network, GroupId{}, kDefaultPacketBytes};
    Outbox outbox(link, keys.generation, request_key(client_key(keys, kTestClient), {session}),
                  PacketKind::kDirect, raw(kTestClient), {session}, {});
    outbox.add_fields(Request{ClientMessage::kWrite});
    outbox.flush();
    return network.packets.back();
  };

  directive.keys.push_back(new_keys);
  node.receive(direct_request(old_keys, 1));
  node.receive(direct_request(new_keys, 1));
  node.receive(peer.packet_to(0));
  EXPECT_EQ(node.delivered.requests + node.delivered.peer_packets, 3);

  directive.keys = {new_keys};
  directive.sending = new_keys.generation;
  node.receive(direct_request(old_keys, 2));
  node.receive(peer.packet_to(0));
  node.receive(stamped(ordered_request(new_keys), old_keys, 1));
  EXPECT_EQ(node.counters[Counter::rejected_unknown_key], 2U);
  EXPECT_EQ(node.counters[Counter::rejected_bad_stamp], 1U);

  directive.clients.clear();
  node.receive(direct_request(new_keys, 3));
  node.shield.clients().to({{{}, kTestClient, {1}}}).add(ViewInfo{});
  node.shield.flush();
  EXPECT_EQ(node.counters[Counter::rejected_unknown_client], 1U);
  EXPECT_EQ(node.delivered.requests + node.delivered.peer_packets, 3);
  EXPECT_TRUE(node.network.packets.empty());
}

TEST(Directive, OnlyTheIncarnationThatItIsForOpensIt) {
  const ReplicaConfig config = test_config(table(1, 1));
  const Bytes sealed = sim::seal_directive(config.control, config.directive);
  Directive opened;
  ASSERT_EQ(open_directive(config.control, sealed, opened), nullptr);
  EXPECT_EQ(encode(opened), encode(config.directive));
  EXPECT_NE(open_directive(test_config(table(2, 1)).control, sealed, opened), nullptr);
  for (size_t i = 0; i < sealed.size(); ++i) {
    Bytes changed = sealed;
    changed[i] ^= 1;
    EXPECT_NE(open_directive(config.control, changed, opened), nullptr);
    EXPECT_NE(open_directive(config.control, ByteView(sealed).sub(0, i), opened), nullptr);
  }
}

TEST(Wire, TheLargestMessagesFitTheSmallestPacket) {
  const size_t room = kMinPacketBytes - kHeaderBytes - 1;
  const Table members(kMaxPlaces);
  const Roster roster{{}, std::vector<ReplicaId>(7)};
  const Ranges ranges(kMaxRanges);
  EXPECT_EQ(encode(Header{}).size(), kHeaderBytes);
  EXPECT_EQ(encode(Record{}).size(), kRecordHeadBytes);
  EXPECT_EQ(encode(Entry{{}, {}, Bytes(max_record_bytes(kMinPacketBytes))}).size(), room);
  EXPECT_LE(encode(StartView{{{}, members, {roster, roster}, std::vector<ReplicaId>(kMaxReplicas)}})
                .size(),
            room);
  EXPECT_LE(encode(SnapshotPull{{}, 0, 0, ranges}).size(), room);
  EXPECT_LE(encode(Fetch{0, {}, {}, {}, false, ranges}).size(), room);
}

}  // namespace
}  // namespace stampede
