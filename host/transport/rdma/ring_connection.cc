#include "host/transport/rdma/ring_connection.h"

#include <endian.h>

#include <algorithm>

namespace stampede::rdma {
namespace {

constexpr size_t kRingBytes = 2 << 20;
constexpr size_t kCreditOffset = kRingBytes;
constexpr size_t kRegionBytes = kRingBytes + sizeof(uint64_t);

// Each write uses up one receive request, and those are posted again only by the eighth of a queue.
constexpr size_t kDepth = 512;
constexpr size_t kMaxBatchesInFlight = kDepth / 2;

constexpr uint32_t kSequenceMask = 0xffffff;
constexpr uint8_t kAckTimeout = 13;     // 4.096 us times two to this power: 34 ms.
constexpr uint8_t kNotReadyTimer = 12;  // 0.64 ms.
// 7 means for ever: to every device if the peer is not ready, and to Soft-RoCE after a timeout too.
constexpr uint8_t kRetries = 6;

constexpr int kToReceive = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                           IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
constexpr int kToSend =
    IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;

uint64_t new_life() {
  uint64_t life = 0;
  or_throw(getentropy(&life, sizeof life), "cannot draw a random number");
  return life | uint64_t{1} << 63;
}

}  // namespace

RingConnection::RingConnection(const Device& device, uint32_t peer_ip, TransportCounters& counters)
    : path_(device.path_to(peer_ip)),
      counters_(counters),
      domain_(device),
      outgoing_(domain_.make_region(kRegionBytes, 0)),
      incoming_(
          domain_.make_region(kRegionBytes, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)),
      pair_(device, domain_, IBV_QPT_RC, kDepth, counters),
      ours_{new_life(), pair_.get()->qp_num, incoming_.piece(0, 0).addr, incoming_.keys->rkey,
            static_cast<uint8_t>(device.mtu())},
      writer_(outgoing_.bytes.data(), kRingBytes, kMaxBatchesInFlight) {
  ibv_qp_attr initial{};
  initial.port_num = device.port();
  initial.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
  const bool moved =
      pair_.move_to(IBV_QPS_INIT, initial, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
  for (size_t i = 0; i < kDepth; ++i) pair_.queue_receive(0);
  pair_.post();
  if (!moved || pair_.broken()) {
    throw std::runtime_error("the RDMA device refused a connected queue pair");
  }
}

void RingConnection::connect(const Offer& theirs) {
  theirs_ = theirs;
  ibv_qp_attr settings{};
  settings.ah_attr = path_;
  settings.path_mtu = static_cast<ibv_mtu>(std::clamp<uint8_t>(theirs.mtu, IBV_MTU_256, ours_.mtu));
  settings.dest_qp_num = theirs.queue_pair & kSequenceMask;
  settings.rq_psn = theirs.life & kSequenceMask;
  settings.min_rnr_timer = kNotReadyTimer;
  settings.sq_psn = ours_.life & kSequenceMask;
  settings.timeout = kAckTimeout;
  settings.retry_cnt = kRetries;
  settings.rnr_retry = kRetries;
  try {
    connecting_ = std::async(std::launch::async, [&pair = pair_, settings] {
      return pair.move_to(IBV_QPS_RTR, settings, kToReceive) &&
             pair.move_to(IBV_QPS_RTS, settings, kToSend);
    });
  } catch (const std::system_error&) {
    abandon();  // No thread can be had. The next connection tries again.
  }
}

bool RingConnection::finish_connecting() {
  if (!connecting() || connecting_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    return false;
  }
  if (connecting_.get()) {
    ++counters_.connections_made;
  } else {
    abandon();
  }
  return true;
}

bool RingConnection::send(ByteView packet) {
  if (writer_.add(packet)) return true;
  read_credit();
  return writer_.add(packet);
}

void RingConnection::flush() {
  read_credit();
  while (writer_.can_send() && pair_.has_room()) {
    const BatchWriter::Batch batch = writer_.take_to_send();
    queue_write(batch.position % kRingBytes, batch.size);
    ++counters_.ring_writes;
  }
  pair_.post();
}

void RingConnection::queue_write(size_t offset, size_t size) {
  ibv_send_wr& request = pair_.queue_send(outgoing_.piece(offset, size));
  request.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
  request.imm_data = htobe32(offset);
  request.wr.rdma = {theirs_.ring_address + offset, theirs_.ring_key};
}

void RingConnection::read_credit() {
  const auto* credit = reinterpret_cast<const uint64_t*>(&incoming_.bytes[kCreditOffset]);
  if (!writer_.credit(be64toh(__atomic_load_n(credit, __ATOMIC_ACQUIRE)))) abandon();
}

void RingConnection::give_credit() {
  if (uncredited_batches_ < kMaxBatchesInFlight / 4 && uncredited_bytes_ < kRingBytes / 4) return;
  if (!pair_.has_room()) return;
  auto* credit = reinterpret_cast<uint64_t*>(&outgoing_.bytes[kCreditOffset]);
  __atomic_store_n(credit, htobe64(batches_read_), __ATOMIC_RELEASE);
  queue_write(kCreditOffset, sizeof *credit);
  uncredited_batches_ = uncredited_bytes_ = 0;
}

void RingConnection::receive(std::vector<ReceivedPacket>& packets) {
  give_credit();
  pair_.post();
  size_t bytes = 0;
  for (const ibv_wc& arrival : pair_.take_arrivals()) {
    pair_.queue_receive(0);
    const size_t offset = be32toh(arrival.imm_data);
    if (offset == kCreditOffset) continue;  // The next flush reads it.
    bytes += arrival.byte_len;
    if (bytes > kRingBytes) return abandon();  // It had no credit for so much.
    split_batch(incoming_.bytes.data(), kRingBytes, offset, arrival.byte_len, packets);
    ++batches_read_;
    ++uncredited_batches_;
    uncredited_bytes_ += arrival.byte_len;
  }
}

}  // namespace stampede::rdma
