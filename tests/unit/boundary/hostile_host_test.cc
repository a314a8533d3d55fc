#include "tests/unit/boundary/hostile_host.h"

#include <gtest/gtest.h>

#include <atomic>
#include <random>
#include <thread>

namespace stampede {
namespace {

const kv::Put kPut{ByteView("key"), ByteView("value")};
const std::string kCorruptRing = "stopped: the host corrupted a ring";

std::string failure_of(const std::function<void()>& action) {
  try {
    action();
    return "";
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

class Hostile : public testing::TestWithParam<EvidenceKind> {
 protected:
  void SetUp() override {
#ifndef ENCLAVE_IMAGE
    if (GetParam() != EvidenceKind::kSimulated) GTEST_SKIP() << "built without Open Enclave";
#endif
    host.emplace(GetParam());
  }

  void expect_still_serving() {
    EXPECT_EQ(host->run(kPut).error, kv::Error::kNone);
    EXPECT_EQ(host->run(kv::Range{kPut.key}).count, 1);
  }

  void expect_stopped_for_good() {
    for (const Call call : {Call::kStep, Call::kStatus, Call::kStart, Call::kAttest}) {
      EXPECT_EQ(host->call(call), CallOutcome::kStopped);
      EXPECT_NE(host->said(), "");
    }
  }

  void expect_corrupt_ring() {
    EXPECT_EQ(host->call(Call::kStep), CallOutcome::kStopped);
    EXPECT_EQ("stopped: " + host->said(), kCorruptRing);
    expect_stopped_for_good();
  }

  std::optional<HostileHost> host;
};

TEST_P(Hostile, CallsOutOfOrderChangeNothing) {
  const auto expect_refused = [&](std::initializer_list<Call> calls) {
    for (const Call call : calls)
      EXPECT_EQ(host->call(call), CallOutcome::kOutOfOrder) << raw(call);
    EXPECT_EQ(host->call(Call{99}), CallOutcome::kOutOfOrder);
  };
  expect_refused({Call::kAttest, Call::kProvision, Call::kStep, Call::kStatus, Call::kSnapshot});
  host->start();
  expect_refused({Call::kStart, Call::kProvision, Call::kStep, Call::kStatus, Call::kSnapshot});
  const Bytes sealed = host->owner.seal(host->attest(), encode(HostileHost::provision()));
  expect_refused({Call::kStart, Call::kStep, Call::kStatus, Call::kSnapshot});
  host->link->provision(sealed);
  expect_refused({Call::kStart, Call::kAttest});
  EXPECT_EQ(host->call(Call::kProvision, sealed), CallOutcome::kOutOfOrder);
  expect_still_serving();
}

TEST_P(Hostile, OnlyASoundProvisionFromTheOwnerForTheNewestKeyIsTaken) {
  host->start();
  const Bytes plain = encode(HostileHost::provision());
  const Claims retired = host->attest();
  const Claims claims = host->attest();
  Provision memberless = HostileHost::provision();
  memberless.config.directive.members.clear();
  for (const Bytes& sealed :
       {host->owner.seal(retired, plain), Owner(Key{66}).seal(claims, plain),
        host->owner.seal(claims, encode(memberless)), host->owner.seal(claims, {}), Bytes{}}) {
    EXPECT_EQ(host->call(Call::kProvision, sealed), CallOutcome::kRefused);
    EXPECT_NE(host->said(), "");
  }
  if (host->enclave->kind() != EvidenceKind::kSgx) {
    EXPECT_EQ(host->call(Call::kAttest, encode(AttestRequest{{}, true})), CallOutcome::kRefused);
  }
  if (GetParam() != EvidenceKind::kSimulated) {
    Provision huge = HostileHost::provision();
    huge.store.resident_bytes = 1 << 30;
    host->call(Call::kProvision, host->owner.seal(claims, encode(huge)));
    EXPECT_EQ(host->said(),
              "this cluster's settings need an enclave heap of 4160 MiB, and the enclave was "
              "signed with 512 MiB");
  }
  host->link->provision(host->owner.seal(claims, plain));
  expect_still_serving();
}

TEST_P(Hostile, PointersIntoTheEnclaveAreRefused) {
  ASSERT_FALSE(host->inside.empty());
  const auto inside = reinterpret_cast<uintptr_t>(host->inside.data());
  const std::vector<uintptr_t> wild{0, inside, inside - 16, UINTPTR_MAX - 15};
  uint8_t* output = host->output.data();
  for (const uintptr_t address : wild) {
    EXPECT_EQ(host->call(Call::kStart, encode(StartRequest{kBoundaryVersion, address})),
              CallOutcome::kBadBuffer);
  }
  host->bring_up();
  std::vector<CallBuffers> buffers{{output, SIZE_MAX, output, kMaxCallBytes},
                                   {output, kMaxCallBytes + 1, output, kMaxCallBytes},
                                   {nullptr, 0, output, 8}};
  for (const uintptr_t address : wild) {
    buffers.push_back({reinterpret_cast<uint8_t*>(address), 64, output, kMaxCallBytes});
    buffers.push_back({nullptr, 0, reinterpret_cast<uint8_t*>(address), kMaxCallBytes});
  }
  for (const CallBuffers& bad : buffers) {
    EXPECT_EQ(host->enclave->enter(Call::kStatus, bad).outcome, CallOutcome::kBadBuffer);
  }
  expect_still_serving();
}

TEST_P(Hostile, HostMemoryThatLiesInsideTheEnclaveIsNeverUsed) {
  host->bring_up();
  host->on_allocate = [&](size_t) { return const_cast<uint8_t*>(host->inside.data()); };
  EXPECT_NE(failure_of([&] { host->run(kPut); }).find("memory"), std::string::npos);
  expect_stopped_for_good();
}

TEST_P(Hostile, WithheldHostMemoryStopsTheReplicaAndIsNoResult) {
  host->bring_up();
  host->on_allocate = [](size_t) { return nullptr; };
  EXPECT_NE(failure_of([&] { host->run(kPut); }).find("memory"), std::string::npos);
  expect_stopped_for_good();
}

TEST_P(Hostile, ACallDuringAnotherIsRefusedFromAnyThread) {
  host->bring_up();
  std::vector<CallOutcome> outcomes;
  const auto intrude = [&] { outcomes.push_back(host->call(Call::kStatus)); };
  host->on_allocate = [&](size_t size) {
    if (outcomes.empty()) {
      intrude();
      std::thread(intrude).join();
    }
    return host->honest_memory.allocate(size);
  };
  expect_still_serving();
  EXPECT_EQ(outcomes, std::vector(2, CallOutcome::kBusy));
}

TEST_P(Hostile, AWildInboundPositionStopsTheReplica) {
  host->bring_up();
  HostileHost::poke(host->link->rings().inbound, RingMemory::kWrittenOffset, uint64_t{1} << 40);
  expect_corrupt_ring();
}

TEST_P(Hostile, AWildOutboundPositionStopsTheReplica) {
  host->bring_up();
  HostileHost::poke(host->link->rings().packets, RingMemory::kReadOffset, ~uint64_t{15});
  expect_corrupt_ring();
}

TEST_P(Hostile, AWildLengthStopsTheReplica) {
  host->bring_up();
  const RingMemory ring = host->link->rings().inbound;
  HostileHost::poke(ring, RingMemory::kRecordsOffset,
                    uint64_t{raw(RecordKind::kPacket)} << 32 | UINT32_MAX);
  HostileHost::poke(ring, RingMemory::kWrittenOffset, ring.capacity);
  expect_corrupt_ring();
}

TEST_P(Hostile, JunkAndWildTicksInAnHonestRingAreSurvived) {
  host->bring_up();
  expect_still_serving();
  for (const size_t size : {0, 1, 63, 64, 1473, 1 << 20}) host->link->deliver(Bytes(size, 0x53));
  host->link->deliver(DiskCompletion{12345, DiskError::kFailed});
  for (const Micros tick : {Micros{0}, kNever, Micros{5}}) host->link->tick(tick);
  expect_still_serving();
  EXPECT_GT(host->link->status().counters[Counter::rejected_oversized], 0U);
}

TEST_P(Hostile, LengthsThatChangeWhileTheEnclaveRunsEndInAStopAtWorst) {
  host->bring_up();
  expect_still_serving();
  const RingMemory ring = host->link->rings().inbound;
  std::atomic<bool> done{false};
  std::thread scribbler([&] {
    // Every word looks like the header of a packet, so each length is first believed, then changed.
    for (std::mt19937 random(1); !done;) {
      HostileHost::poke(ring, RingMemory::kRecordsOffset + random() % 8192 * RingMemory::kAlignment,
                        uint64_t{raw(RecordKind::kPacket)} << 32 | random() >> random() % 32);
    }
  });
  const std::string failure = failure_of([&] {
    for (;;) {
      for (int i = 0; i < 100; ++i) host->link->deliver(Bytes(1000, 0x53));
      host->turn();
    }
  });
  done = true;
  scribbler.join();
  EXPECT_EQ(failure, kCorruptRing);
}

INSTANTIATE_TEST_SUITE_P(, Hostile,
                         testing::Values(EvidenceKind::kSimulated,
                                         EvidenceKind::kOpenEnclaveSimulation),
                         [](const auto& info) {
                           return info.param == EvidenceKind::kSimulated ? "Simulated"
                                                                         : "OpenEnclave";
                         });

TEST(ExhaustedHeap, StopsTheReplicaWithAReason) {
  HostileHost host(EvidenceKind::kSimulated);
  host.bring_up();
  heap_is_exhausted = true;
  const CallOutcome outcome = host.call(Call::kAttest, host.output);
  heap_is_exhausted = false;
  EXPECT_EQ(outcome, CallOutcome::kStopped);
  EXPECT_EQ(host.call(Call::kStep), CallOutcome::kStopped);
  EXPECT_EQ(host.said(), "the enclave's heap is exhausted");
}

}  // namespace
}  // namespace stampede
