// The governing state, and which clients reach what, through a whole Service.
#include <gtest/gtest.h>

#include "enclave/protocols/snapshot.h"
#include "tests/unit/store/fixture.h"

namespace stampede::test {
namespace {

using governing::Action;
using governing::Error;

constexpr ClientId kFull{1};
constexpr ClientId kLimited{1U << 31};
const Bytes kPut = kv::encode_operation(kv::Put{view("a1"), view("value")});
const Bytes kGet = kv::encode_operation(kv::Range{view("a1")});

Bytes grant_of(std::string_view prefix, ClientId client = kLimited, size_t copies = 1) {
  return encode(governing::ClientGrant{client, {copies, {{}, view(prefix).copy(), true, true}}});
}

// Knows nothing of permissions.
class Echo final : public StateMachine {
 public:
  void query(ByteView operation, Bytes& result) override { append(result, operation); }
  void apply(ByteView operation, Bytes& result) override { append(result, operation); }
  Version version() const override { return {}; }
  void undo_to(Version) override {}
  void commit_to(Version) override {}
  std::unique_ptr<SnapshotReader> snapshot() override { return nullptr; }
  bool restore(ByteView) override { return false; }
  bool finish_restore() override { return false; }
  bool maintain() override { return false; }
  const char* fault() const override { return nullptr; }
};

class Governing : public testing::Test {
 protected:
  std::shared_ptr<Service> new_service() {
    return std::make_shared<Service>(cluster, make_store({}, host, host), counters);
  }

  // Keeps the operation's result in `result`.
  ReplyStatus send(ClientId client, ClientMessage type, ByteView operation) {
    const Bytes body = encode(operation);
    const RequestNumber number{++requests};
    const Record record{{{}, client}, {type, 0, 0, number, number, {}, {body}}};
    Answer answer = service->execute(encode(record));
    if (type == ClientMessage::kRead) answer = service->query(record, SIZE_MAX);
    result = answer.bytes ? answer.view().sub(sizeof(uint32_t)).copy() : Bytes();
    return answer.status;
  }
  ReplyStatus put(ClientId client) { return send(client, ClientMessage::kWrite, kPut); }
  ReplyStatus get(ClientId client) { return send(client, ClientMessage::kRead, kGet); }
  kv::Error store_error() const {
    kv::Result decoded;
    return kv::decode_result(result, decoded) ? decoded.error : kv::Error::kMalformed;
  }

  governing::Result govern(const governing::Operation& operation,
                           ClientMessage type = ClientMessage::kWrite) {
    EXPECT_EQ(send(kControlPlane, type, encode(operation)), ReplyStatus::kOk);
    governing::Result decoded;
    EXPECT_TRUE(decode(result, decoded));
    return decoded;
  }
  governing::State read() { return govern({}, ClientMessage::kRead).state; }
  governing::Result claim(uint64_t held, uint64_t era) {
    return govern({Action::kClaim, held, {era}});
  }
  Error write(uint64_t era, uint64_t version, std::string_view memo, ByteView grants = {}) {
    return govern({Action::kWrite, 0, {era, version, view(memo), grants}}).error;
  }

  TestHost host;
  ClusterSettings cluster;
  Counters counters;
  std::shared_ptr<Service> service = new_service();
  uint64_t requests = 0;
  Bytes result;
};

TEST_F(Governing, OneClaimWinsAndFencesTheOldEra) {
  EXPECT_EQ(write(0, 1, "old"), Error::kNone);
  EXPECT_EQ(claim(0, 1).state.memo.text(), "old");
  EXPECT_EQ(claim(0, 1).error, Error::kFenced);
  EXPECT_EQ(claim(1, 1).error, Error::kMalformed);
  EXPECT_EQ(write(0, 9, "fenced"), Error::kFenced);
  EXPECT_EQ(write(1, 3, "new"), Error::kNone);
  EXPECT_EQ(write(1, 2, "delayed"), Error::kStale);
  EXPECT_EQ(write(1, 3, "delayed"), Error::kStale);
  const governing::State state = read();
  EXPECT_EQ(std::tuple(state.era, state.version, state.memo.text()), std::tuple(1, 3, "new"));
}

TEST_F(Governing, AGrantIsFixedUntilAHigherEraOverwritesAll) {
  EXPECT_EQ(write(0, 5, "", grant_of("b")), Error::kNone);
  EXPECT_EQ(write(0, 6, "", grant_of("b")), Error::kNone);
  EXPECT_EQ(write(0, 7, "", grant_of("a")), Error::kGrantChanged);
  put(kLimited);
  EXPECT_EQ(store_error(), kv::Error::kPermissionDenied);
  EXPECT_EQ(write(1, 1, "", grant_of("a")), Error::kNone);
  put(kLimited);
  EXPECT_EQ(store_error(), kv::Error::kNone);
}

TEST_F(Governing, BadWritesChangeNothing) {
  const std::string most(governing::kMaxMemoBytes, 'm');
  EXPECT_EQ(write(0, 1, most), Error::kNone);
  EXPECT_EQ(write(0, 2, most + "m"), Error::kTooLarge);
  EXPECT_EQ(write(0, 2, "", grant_of(most)), Error::kTooLarge);
  EXPECT_EQ(write(0, 2, "", grant_of("a", kLimited, governing::kMaxPermissions + 1)),
            Error::kTooLarge);
  EXPECT_EQ(write(1, 2, "", grant_of("a", kFull)), Error::kMalformed);
  Bytes twice = grant_of("a");
  append(twice, grant_of("b"));
  EXPECT_EQ(write(0, 2, "", twice), Error::kMalformed);
  EXPECT_EQ(govern({Action::kWrite, 0, {0, 2}}, ClientMessage::kRead).error, Error::kMalformed);
  EXPECT_EQ(service->governance().snapshot(), encode(governing::State{0, 1, view(most)}));
}

TEST_F(Governing, OnlyTheControlPlaneGovernsAndItReachesNoKey) {
  write(0, 1, "secret", grant_of(""));
  const Bytes before = service->governance().snapshot();
  for (const ClientId client : {kFull, kLimited}) {
    for (const Action action : {Action::kRead, Action::kClaim, Action::kWrite}) {
      send(client, ClientMessage::kWrite, encode(governing::Operation{action, 0, {5, 5}}));
      EXPECT_EQ(store_error(), kv::Error::kMalformed);
    }
  }
  put(kControlPlane);
  EXPECT_EQ(result, encode(governing::Result{Error::kMalformed, {0, 1}}));
  EXPECT_EQ(service->governance().snapshot(), before);
  EXPECT_EQ(service->machine().version(), StateMachine::Version{0});
}

TEST_F(Governing, ALimitedClientHasNothingBeforeItsGrantOrAfterIt) {
  EXPECT_EQ(put(kLimited), ReplyStatus::kDenied);
  write(0, 1, "", grant_of("a"));
  EXPECT_EQ(put(kLimited), ReplyStatus::kOk);
  EXPECT_EQ(get(kLimited), ReplyStatus::kOk);
  write(0, 2, "");
  EXPECT_EQ(put(kLimited), ReplyStatus::kDenied);
  EXPECT_EQ(get(kLimited), ReplyStatus::kDenied);
}

TEST_F(Governing, AnUploadIsHeldToTheGrantToo) {
  write(0, 1, "", grant_of("b"));
  const Caller caller{{}, kLimited};
  const Bytes run = encode(UploadRun{RequestNumber{0}, 1});
  service->execute(encode(Record{caller, {ClientMessage::kUploadPiece, 0, 0, {}, {}, {}, {kPut}}}));
  const Answer answer = service->execute(
      encode(Record{caller, {ClientMessage::kUploadRun, 0, 0, RequestNumber{1}, {}, {}, {run}}}));
  result = answer.view().sub(sizeof(uint32_t)).copy();
  EXPECT_EQ(store_error(), kv::Error::kPermissionDenied);
}

TEST_F(Governing, AMachineThatKnowsNoPermissionsRefusesLimitedClients) {
  service = std::make_shared<Service>(cluster, std::make_unique<Echo>(), counters);
  write(0, 1, "", grant_of(""));
  EXPECT_EQ(put(kLimited), ReplyStatus::kDenied);
  EXPECT_EQ(get(kLimited), ReplyStatus::kDenied);
  EXPECT_EQ(put(kFull), ReplyStatus::kOk);
  EXPECT_EQ(result, kPut);
}

TEST_F(Governing, ItIsUndoneAndTravelsInASnapshot) {
  write(0, 1, "kept", grant_of("a"));
  const Slot kept = service->executed();
  claim(0, 1);
  write(1, 2, "undone");
  service->commit_to(kept);
  service->undo_to(kept);

  SnapshotSource source(service, {{}, kept}, {}, 1024);
  SnapshotLoader loader(new_service());
  for (Bytes chunk; source.next(chunk);) ASSERT_TRUE(loader.add(chunk));
  ASSERT_TRUE(loader.finish());
  service = loader.service();
  const governing::State state = read();
  EXPECT_EQ(std::tuple(state.era, state.version, state.memo.text()), std::tuple(0, 1, "kept"));
  EXPECT_EQ(put(kLimited), ReplyStatus::kOk);
}

}  // namespace
}  // namespace stampede::test
