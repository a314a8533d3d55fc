#include "host/transport/udp_transport.h"

#include <gtest/gtest.h>

#include <random>

#include "host/transport/padding.h"
#include "host/transport/poller.h"

namespace stampede {
namespace {

constexpr Micros kPatienceUs = 20'000'000;

Bytes make_packet(size_t size, uint8_t fill) {
  Bytes packet(size, fill);
  store_be(packet.data(), padding::kPacketMagic);
  packet[padding::kKindOffset] = 4;
  return packet;
}

UdpOptions loopback() { return {UdpAddress::parse("127.0.0.1:0")}; }

std::vector<Bytes> receive(Transport& transport, size_t count) {
  Poller poller;
  poller.watch(transport.fd(), 1);
  std::vector<Bytes> packets;
  const Micros deadline = monotonic_us() + kPatienceUs;
  while (packets.size() < count && monotonic_us() < deadline) {
    poller.wait(0, deadline);
    for (const auto& packet : transport.receive()) packets.push_back(packet.view().copy());
  }
  return packets;
}

class UdpTransportTest : public testing::Test {
 protected:
  void expect_delivery(const std::vector<Bytes>& packets) {
    for (const Bytes& packet : packets) sender->send(client_peer(receiver->address()), packet);
    sender->flush();
    ASSERT_EQ(receive(*receiver, packets.size()), packets);
  }

  std::unique_ptr<Transport> sender = make_udp_transport(loopback());
  std::unique_ptr<Transport> receiver = make_udp_transport(loopback());
};

TEST(Padding, ComesOffAgainAtEveryLength) {
  const Bytes packet = make_packet(64, 0xff);
  for (size_t padded = packet.size(); padded <= kMaxPacketBytes; ++padded) {
    Bytes datagram = packet;
    datagram.resize(padded, 0xee);
    padding::add(datagram.data(), packet.size(), padded);
    datagram.resize(padding::remove(datagram.data(), padded));
    ASSERT_EQ(datagram, packet) << padded;
  }
}

TEST(Padding, ThatMakesNoSenseIsLeftOn) {
  for (const uint8_t last : {0, 61, 0xff}) {
    Bytes datagram = make_packet(64, last);
    datagram[padding::kKindOffset] |= padding::kPadded;
    const Bytes before = datagram;
    EXPECT_EQ(padding::remove(datagram.data(), datagram.size()), before.size());
    EXPECT_EQ(datagram, before);
  }
}

TEST_F(UdpTransportTest, PacketsOfMixedSizesCrossAsOneRun) {
  expect_delivery({make_packet(900, 1), make_packet(1472, 2), make_packet(64, 3),
                   make_packet(1471, 4), make_packet(100, 5)});
  EXPECT_EQ(sender->counters().send_calls, 1U);
  EXPECT_EQ(sender->counters().runs_sent, 1U);
  EXPECT_EQ(receiver->counters().runs_received, 1U);
}

TEST_F(UdpTransportTest, ManySmallPacketsAreNotPaddedToOneLargeOne) {
  std::vector<Bytes> packets(40, make_packet(64, 1));
  packets.push_back(make_packet(1472, 2));
  expect_delivery(packets);
  EXPECT_EQ(sender->counters().runs_sent, 2U);
}

TEST_F(UdpTransportTest, RandomBatchesArriveWholeAndInOrder) {
  std::mt19937 random(1);
  for (int batch = 0; batch < 100; ++batch) {
    std::vector<Bytes> packets(1 + random() % 100);
    const size_t spread = 1 + random() % 1409;
    for (Bytes& packet : packets) {
      packet = make_packet(1472 - random() % spread, static_cast<uint8_t>(random()));
      if (random() % 20 == 0) packet[0] = 0;  // Not ours, so never padded.
    }
    expect_delivery(packets);
  }
}

TEST_F(UdpTransportTest, AFullQueueFlushesByItself) {
  expect_delivery(std::vector<Bytes>(600, make_packet(64, 7)));
}

TEST_F(UdpTransportTest, InterleavedPeersGetOneRunEachInOneCall) {
  const auto group = make_udp_transport(loopback());
  UdpOptions options = loopback();
  options.group = UdpAddress::unpack(group->address());
  options.replicas[ReplicaId{5}] = UdpAddress::unpack(receiver->address());
  sender = make_udp_transport(options);
  for (int i = 0; i < 10; ++i) {
    sender->send(group_peer(), make_packet(200, 1));
    sender->send(replica_peer(ReplicaId{5}), make_packet(300, 2));
  }
  sender->flush();
  EXPECT_EQ(receive(*group, 10), std::vector<Bytes>(10, make_packet(200, 1)));
  EXPECT_EQ(receive(*receiver, 10), std::vector<Bytes>(10, make_packet(300, 2)));
  EXPECT_EQ(sender->counters().runs_sent, 2U);
  EXPECT_EQ(sender->counters().send_calls, 1U);
}

TEST_F(UdpTransportTest, WhatCannotBeSentIsCountedAndHoldsUpNothing) {
  sender->send(group_peer(), make_packet(64, 1));
  sender->send(replica_peer(ReplicaId{1}), make_packet(64, 1));
  sender->send(Peer{UINT64_MAX}, make_packet(64, 1));
  sender->send(client_peer(receiver->address()), make_packet(1473, 1));
  const Peer no_port = client_peer(UdpAddress::parse("127.0.0.1:0").pack());
  sender->send(no_port, make_packet(64, 1));
  sender->send(no_port, make_packet(64, 1));
  expect_delivery({make_packet(64, 2)});
  EXPECT_EQ(sender->counters().packets_dropped, 6U);
}

TEST_F(UdpTransportTest, ReceivingNothingDoesNotBlock) {
  EXPECT_TRUE(receiver->receive().empty());
  EXPECT_TRUE(receiver->may_sleep());
}

TEST_F(UdpTransportTest, APortInUseIsNamed) {
  const UdpAddress taken = UdpAddress::unpack(receiver->address());
  try {
    make_udp_transport({taken});
    FAIL();
  } catch (const std::system_error& error) {
    EXPECT_EQ(error.what(), "cannot listen on " + taken.text() + ": Address already in use");
  }
}

TEST(UdpAddress, RefusesAllButAnAddressAndAPort) {
  EXPECT_EQ(UdpAddress::parse("10.0.0.1:7000").pack(), 0x0a000001'1b58U);
  for (const char* text : {"", "10.0.0.1", "10.0.0.1:", "10.0.0.1:65536", "10.0.0.1:-1",
                           "10.0.0.1:7x", "10.0.1:7", "localhost:7"}) {
    EXPECT_THROW(UdpAddress::parse(text), std::invalid_argument) << text;
  }
}

TEST(Poller, WakesForEachDeadlineInTurn) {
  Poller poller;
  for (int i = 0; i < 3; ++i) {
    const Micros deadline = monotonic_us() + 2000;
    EXPECT_EQ(poller.wait(0, deadline), 0U);
    EXPECT_GE(monotonic_us(), deadline);
  }
}

}  // namespace
}  // namespace stampede
