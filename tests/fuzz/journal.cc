// Journal records and snapshot chunks into a replica's recovery, past the sealed log's own checks.
// A snapshot from a peer goes through the same loader.
// Links: stampede_replica stampede_store stampede_sim_disk
#include <fuzzer/FuzzedDataProvider.h>

#include "enclave/protocols/common/recovery.h"
#include "enclave/store/store.h"
#include "sim/disk.h"
#include "sim/host_memory.h"
#include "tests/unit/protocol/configs.h"

namespace stampede::sim {
namespace {

struct Nowhere final : Network {
  void send(Peer /*to*/, ByteView /*packet*/) override {}
};

Bytes take_bytes(FuzzedDataProvider& input) {
  return input.ConsumeBytes<uint8_t>(input.ConsumeIntegral<uint8_t>());
}

// A well-framed entry, so that the input reaches the table of answered requests and the store.
Bytes next_entry(const Core& core, FuzzedDataProvider& input) {
  const auto small = [&] { return input.ConsumeIntegralInRange<uint8_t>(0, 7); };
  const Slot slot = core.log.end() + 1;
  const Caller caller{{}, ClientId{small()}};
  const auto type = static_cast<ClientMessage>(small());
  const RequestNumber number{small()};
  const RequestNumber floor{small()};
  const WriteMark seen{{}, Slot{small()}};
  const Bytes body = take_bytes(input);
  const Bytes record = encode(Record{caller, {type, 0, 0, number, floor, seen, {body}}});
  return encode(EntryRecord::kType, EntryRecord{slot, {slot, slot}, {record}});
}

// Whatever state recovery has accepted must survive a snapshot.
void check_round_trip(Core& core) {
  const std::unique_ptr<SnapshotSource> source = core.take_snapshot();
  SnapshotLoader loader(core.new_service());
  for (Bytes chunk; source->next(chunk);) STAMPEDE_CHECK(loader.add(chunk));
  STAMPEDE_CHECK(loader.finish());
}

void run(FuzzedDataProvider input) {
  Rng random(1);
  HeapMemory memory;
  Nowhere network;
  SimulatedDisk disk(1);
  ReplicaConfig config = test_config({{{}, ReplicaId{0}, Incarnation{1}}});
  config.cluster.max_sessions = 4;
  config.tuning.log_bytes = 1024;
  Core core(config, {random, memory, network, disk}, store_factory({}, memory, random), nullptr);
  Recovery recovery(core);

  const bool has_snapshot = input.ConsumeBool();
  if (has_snapshot) {
    if (input.ConsumeBool()) {
      SnapshotHeader header;
      header.point.slot = Slot{100};
      header.session_chunks = input.ConsumeIntegralInRange(0, 3);
      STAMPEDE_CHECK(recovery.snapshot_chunk(encode(header)));
      STAMPEDE_CHECK(recovery.snapshot_chunk(encode(governing::State{})));
    }
    for (int chunks = input.ConsumeIntegralInRange(0, 7); chunks > 0; --chunks) {
      if (!recovery.snapshot_chunk(take_bytes(input))) return recovery.discard();
    }
    if (!recovery.snapshot_end()) return recovery.discard();
  }
  while (input.remaining_bytes() > 0) {
    const Bytes record = input.ConsumeBool() ? next_entry(core, input) : take_bytes(input);
    if (!recovery.record(record)) return recovery.discard();
  }
  recovery.finish();
  STAMPEDE_CHECK(core.log.start() <= core.commit && core.commit <= core.synced &&
                 core.synced <= core.log.end());
  if (!has_snapshot) check_round_trip(core);
}

}  // namespace
}  // namespace stampede::sim

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  stampede::sim::run(FuzzedDataProvider(data, size));
  return 0;
}
