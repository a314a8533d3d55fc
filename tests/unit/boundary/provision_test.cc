#include "enclave/boundary/provision.h"

#include <gtest/gtest.h>

#include "enclave/boundary/heap_budget.h"
#include "host/replica/text.h"
#include "tests/unit/boundary/owner.h"

namespace stampede {
namespace {

std::string vector_hex(const std::string& name) {
  const std::string text = read_file(PROVISION_VECTORS, 1 << 16);
  const size_t start = text.find("\n" + name + " ") + name.size() + 2;
  return text.substr(start, text.find('\n', start) - start);
}

Key filled(uint8_t byte) {
  Key key;
  key.fill(byte);
  return key;
}

class ProvisionTest : public testing::Test {
 protected:
  std::string error_of(ByteView message) {
    const char* error = opener.open(message, opened);
    return error == nullptr ? "" : error;
  }

  const Owner owner{key_from_hex(vector_hex("owner_secret"))};
  const Key secret = key_from_hex(vector_hex("enclave_secret"));
  const ProvisionOpener opener{secret, key_from_hex(vector_hex("nonce")), owner.public_key()};
  const Bytes plain = from_hex(vector_hex("provision"));
  const Bytes sealed = from_hex(vector_hex("sealed"));
  Provision opened;
};

TEST_F(ProvisionTest, OpensWhatTheControlPlaneSealed) {
  Provision expected;
  expected.config.cluster = {
      GroupId{7}, Durability::kMemory, 2, SyncSchedule::kConstant, 1024, true, 0x111, 0x222,
      "raft"};
  expected.config.self = ReplicaId{9};
  expected.config.control = filled(1);
  expected.config.directive = {
      0x555,
      {{KeyGeneration{2}, Epoch{3}, filled(2), filled(3), filled(4)}},
      KeyGeneration{2},
      {KeyGeneration{2}, filled(5)},
      {{ClientId{1}, filled(6), {filled(7), {8}}}},
      {{{}, ReplicaId{8}, Incarnation{3}}, {{}, ReplicaId{9}, Incarnation{1}}},
      ReplicaId{10},
      {{ReplicaId{8}, 0x666}},
      {RosterNumber{1}, {ReplicaId{8}}, 1, 3},
      Roster{RosterNumber{2}, {ReplicaId{9}}, 2, 0},
      ReplicaId{9},
      {ReplicaId{9}, ReplicaId{8}}};
  expected.config.old_disk_keys = {{KeyGeneration{1}, filled(9)}};
  expected.config.first_view = WriteMark{{}, Slot{0x333}, {6}};
  expected.config.witnessed = WriteMark{{}, Slot{0x444}, {7}};
  expected.store = {11, 12, 13, 14, 15, 16};

  EXPECT_EQ(to_hex(encode(opener.claims())), vector_hex("claims"));
  ASSERT_EQ(error_of(sealed), "");
  EXPECT_EQ(encode(opened), encode(expected));
}

TEST_F(ProvisionTest, TheControlPlanesDefaultsAreOurs) {
  EXPECT_EQ(to_hex(encode(Provision{})), vector_hex("defaults"));
}

TEST_F(ProvisionTest, AnyChangedOrMissingByteIsRefused) {
  for (size_t i = 0; i < sealed.size(); ++i) {
    Bytes changed = sealed;
    changed[i] ^= 1;
    EXPECT_NE(error_of(changed), "") << i;
    EXPECT_NE(error_of(ByteView(sealed).sub(0, i)), "") << i;
  }
}

TEST_F(ProvisionTest, OnlyTheOwnersAnswerToThisAttestationIsAccepted) {
  const std::string unsigned_error =
      "the provision is not signed by this enclave's owner for this attestation";
  EXPECT_EQ(error_of(Owner(filled(66)).seal(opener.claims(), plain)), unsigned_error);
  Claims earlier = opener.claims();
  earlier.nonce[0] ^= 1;
  EXPECT_EQ(error_of(owner.seal(earlier, plain)), unsigned_error);
  EXPECT_EQ(error_of(owner.seal(opener.claims(), plain)), "");
}

TEST_F(ProvisionTest, ASenderKeyOfLowOrderIsRefused) {
  EXPECT_EQ(error_of(owner.sign(opener.claims(), encode(ProvisionEnvelope{}))),
            "the provision is not sealed to this enclave's key");
}

TEST(HeapBudget, AdmitsTheStoreThatTheControlPlaneDerivesAndNoLarger) {
  constexpr uint64_t kHeap = 512 << 20;
  Provision provision;
  ASSERT_TRUE(decode(from_hex(vector_hex("store_for_512_mib")), provision.store));
  EXPECT_EQ(fit_to_heap(provision, kHeap), std::nullopt);
  EXPECT_LE(provision.config.tuning.pinned_log_bytes, kHeap / 8);
  EXPECT_GT(provision.config.tuning.uncommitted_bytes, kMaxOperationBytes);

  ++provision.store.resident_bytes;
  EXPECT_EQ(fit_to_heap(provision, kHeap),
            "this cluster's settings need an enclave heap of 516 MiB, and the enclave was signed "
            "with 512 MiB");
}

TEST(HeapBudget, LeavesTheTuningAloneOnAHeapThatGrows) {
  Provision provision;
  EXPECT_EQ(fit_to_heap(provision, UINT64_MAX), std::nullopt);
  EXPECT_EQ(provision.config.tuning.pinned_log_bytes, Tuning{}.pinned_log_bytes);
  EXPECT_EQ(provision.config.tuning.uncommitted_bytes, Tuning{}.uncommitted_bytes);
}

}  // namespace
}  // namespace stampede
