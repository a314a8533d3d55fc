#include "enclave/boundary/ring_pump.h"

#include <algorithm>

namespace stampede {
namespace {

constexpr Micros kLatestTick = Micros{1} << 62;

}  // namespace

RingPump::RingPump(const Rings& rings)
    : inbound_(rings.inbound), packets_(rings.packets), disk_requests_(rings.disk_requests) {}

void RingPump::send(Peer to, ByteView packet) {
  packets_.push({RecordKind::kPacket, 0, raw(to)}, packet);
}

bool RingPump::submit(const DiskRequest& request) {
  request_head_.clear();
  Writer head(request_head_);
  head(request.id, request.op, request.file, request.offset, request.size);
  head.varint(request.data.size());
  return disk_requests_.push({RecordKind::kDiskRequest}, request_head_, request.data);
}

Micros RingPump::step(Replica& replica) {
  inbound_.refresh();
  packets_.refresh();
  disk_requests_.refresh();

  // Input waits for the next step rather than have its answers dropped for lack of room.
  std::optional<RingRecord> record = inbound_.peek();
  for (; record && !broken() && packets_.room() >= Rings::kCapacity / 2; record = inbound_.peek()) {
    deliver(*record, replica);
    inbound_.pop(*record);
  }
  if (broken()) return kNever;
  const Micros deadline = replica.step(now_);

  inbound_.publish();
  packets_.publish();
  disk_requests_.publish();
  return record ? now_ : deadline;
}

void RingPump::deliver(const RingRecord& record, Replica& replica) {
  const RecordLabel& label = record.label;
  if (label.kind == RecordKind::kPacket) {
    replica.receive(record.payload(), now_);
  } else if (label.kind == RecordKind::kTick) {
    now_ = std::clamp(label.word, now_, kLatestTick);
  } else if (label.kind == RecordKind::kDiskCompletion && label.detail <= raw(DiskError::kFailed) &&
             record.size <= kMaxDiskTransferBytes) {
    replica.complete({label.word, static_cast<DiskError>(label.detail), record.payload()});
  } else {
    bad_record_ = true;
  }
}

bool RingPump::broken() const {
  return bad_record_ || inbound_.broken() || packets_.broken() || disk_requests_.broken();
}

}  // namespace stampede
