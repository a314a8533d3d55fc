#include "enclave/shield/shield.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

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
      : known(members), shield(config, members[index], known, network, counters) {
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

Bytes ordered_request(const Secrets& secrets) {
  Capture network;
  Link link{network, GroupId{}, kDefaultPacketBytes};
  const SessionId session{7};
  Outbox outbox(link, request_key(client_key(secrets, ClientId{1}), session), PacketKind::kOrdered,
                1, session, group_peer());
  outbox.add_fields(Request{ClientMessage::kWrite});
  outbox.flush();
  return network.packets.back();
}

Bytes stamped(Bytes packet, const Secrets& secrets, uint32_t sequence) {
  stampede_stamp(packet.data(), stamp_key(secrets, GroupId{}, Epoch{1}).data(), 1, sequence);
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
  const Secrets& secrets = node.config.secrets;
  const Bytes request = ordered_request(secrets);

  node.receive(request);
  EXPECT_EQ(node.counters[Counter::rejected_unstamped], 1U);
  Bytes renumbered = stamped(request, secrets, 1);
  renumbered[STAMPEDE_SEQUENCE_OFFSET + 3] = 2;
  node.receive(renumbered);
  EXPECT_EQ(node.counters[Counter::rejected_bad_stamp], 1U);
  EXPECT_EQ(node.delivered.requests + node.delivered.junk, 0);

  Bytes damaged = stamped(request, secrets, 1);
  damaged.back() ^= 1;
  node.receive(damaged);
  node.receive(stamped(request, secrets, 1));
  node.receive(stamped(request, secrets, 2));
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

TEST(Wire, TheLargestMessagesFitTheSmallestPacket) {
  const size_t room = kMinPacketBytes - kHeaderBytes - 1;
  const Table members(kMaxReplicas);
  const Ranges ranges(kMaxRanges);
  EXPECT_EQ(encode(Header{}).size(), kHeaderBytes);
  EXPECT_EQ(encode(Record{}).size(), kRecordHeadBytes);
  EXPECT_EQ(encode(Entry{{}, {}, Bytes(max_record_bytes(kMinPacketBytes))}).size(), room);
  EXPECT_LE(encode(StartView{{{}, members, 0, 0, std::vector<ReplicaId>(kMaxReplicas)}}).size(),
            room);
  EXPECT_LE(encode(SnapshotPull{{}, 0, 0, ranges}).size(), room);
  EXPECT_LE(encode(Fetch{0, {}, {}, {}, false, ranges}).size(), room);
}

}  // namespace
}  // namespace stampede
