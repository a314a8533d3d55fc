#include "host/transport/rdma/queue_pair.h"

namespace stampede::rdma {
namespace {

// No verb tells how much a device can send inline, so these are tried in turn.
constexpr std::array<uint32_t, 4> kInlineBytes = {220, 96, 32, 0};
constexpr int kPollBatch = 64;

Owned<ibv_cq> make_queue(const Device& device, size_t depth, void* owner) {
  return own(ibv_create_cq(device.context(), static_cast<int>(depth), owner,
                           owner != nullptr ? device.events() : nullptr, 0),
             ibv_destroy_cq, "make an RDMA completion queue");
}

}  // namespace

QueuePair::QueuePair(const Device& device, const Domain& domain, ibv_qp_type type, size_t depth,
                     TransportCounters& counters)
    : depth_(depth),
      counters_(counters),
      sent_queue_(make_queue(device, depth, nullptr)),
      arrival_queue_(make_queue(device, depth, this)),
      pair_(create(domain, type)) {}

Owned<ibv_qp> QueuePair::create(const Domain& domain, ibv_qp_type type) {
  const auto depth = static_cast<uint32_t>(depth_);
  ibv_qp* pair = nullptr;
  for (const uint32_t inline_bytes : kInlineBytes) {
    ibv_qp_init_attr wanted{nullptr, sent_queue_.get(), arrival_queue_.get()};
    wanted.cap = {depth, depth, 1, 2, inline_bytes};
    wanted.qp_type = type;
    pair = ibv_create_qp(domain.get(), &wanted);
    max_inline_bytes_ = inline_bytes;
    if (pair != nullptr) break;
  }
  return own(pair, ibv_destroy_qp, "make a queue pair");
}

bool QueuePair::move_to(ibv_qp_state state, ibv_qp_attr attributes, int mask) const {
  attributes.qp_state = state;
  return ibv_modify_qp(get(), &attributes, mask | IBV_QP_STATE) == 0;
}

void QueuePair::reset() {
  broken_ = !move_to(IBV_QPS_RESET);
  std::array<ibv_wc, kPollBatch> stale;
  for (ibv_cq* queue : {sent_queue_.get(), arrival_queue_.get()}) {
    while (ibv_poll_cq(queue, kPollBatch, stale.data()) > 0) continue;
  }
  sends_ = {};
  receives_ = {};
  arrived_.clear();
  completed_ = queued_;
}

bool QueuePair::has_room() {
  if (queued_ - completed_ >= depth_ / 2) {
    post();
    reap_sends();
  }
  return !broken_ && queued_ - completed_ < depth_;
}

void QueuePair::reap_sends() {
  sent_.clear();
  poll(sent_queue_.get(), sent_);
  if (!sent_.empty()) completed_ = sent_.back().wr_id;
  counters_.send_completions += sent_.size();
}

ibv_send_wr& QueuePair::queue_send(ibv_sge piece) {
  sends_.pieces.push_back({piece});
  ibv_send_wr& request = sends_.requests.emplace_back();
  request.wr_id = ++queued_;
  if (queued_ % kSignalEvery == 0) request.send_flags |= IBV_SEND_SIGNALED;
  if (piece.length <= max_inline_bytes_) {
    request.send_flags |= IBV_SEND_INLINE;
    ++counters_.inline_sends;
  }
  return request;
}

void QueuePair::queue_receive(uint64_t id, ibv_sge piece, ibv_sge overflow) {
  receives_.pieces.push_back({piece, overflow});
  receives_.requests.push_back({id});
}

// Receives go first, since a send may be the credit that counts on them.
void QueuePair::post() {
  if (receives_.requests.size() >= depth_ / 8) {
    ring(receives_, ibv_post_recv);
    ++counters_.receive_calls;
  }
  if (!sends_.requests.empty()) {
    ring(sends_, ibv_post_send);
    ++counters_.send_calls;
    reap_sends();  // After a failed datagram a NIC may go on receiving, and say so only here.
  }
}

template <class Request>
void QueuePair::ring(Batch<Request>& batch, int (*verb)(ibv_qp*, Request*, Request**)) {
  auto& requests = batch.requests;
  for (size_t i = 0; i < requests.size(); ++i) {
    requests[i].next = i + 1 < requests.size() ? &requests[i + 1] : nullptr;
    requests[i].sg_list = batch.pieces[i].data();
    for (const ibv_sge& piece : batch.pieces[i]) requests[i].num_sge += piece.length != 0 ? 1 : 0;
  }
  Request* refused = nullptr;
  if (verb(get(), requests.data(), &refused) != 0) broken_ = true;
  counters_.work_requests += requests.size();
  ++counters_.doorbells;
  requests.clear();
  batch.pieces.clear();
}

void QueuePair::poll(ibv_cq* queue, std::vector<ibv_wc>& succeeded) {
  std::array<ibv_wc, kPollBatch> found;
  for (int count = kPollBatch; count == kPollBatch;) {
    count = ibv_poll_cq(queue, kPollBatch, found.data());
    if (count < 0) broken_ = true;
    for (int i = 0; i < count; ++i) {
      if (found[i].status == IBV_WC_SUCCESS) {
        succeeded.push_back(found[i]);
      } else {
        broken_ = true;
      }
    }
  }
}

const std::vector<ibv_wc>& QueuePair::take_arrivals() {
  poll(arrival_queue_.get(), arrived_);
  taken_.swap(arrived_);
  arrived_.clear();
  return taken_;
}

bool QueuePair::may_sleep() {
  if (!armed_) {
    armed_ = ibv_req_notify_cq(arrival_queue_.get(), 0) == 0;
    poll(arrival_queue_.get(), arrived_);  // What came before the request raises no event.
  }
  return arrived_.empty();
}

void QueuePair::take_events(const Device& device) {
  ibv_cq* queue = nullptr;
  void* owner = nullptr;
  while (ibv_get_cq_event(device.events(), &queue, &owner) == 0) {
    ibv_ack_cq_events(queue, 1);
    static_cast<QueuePair*>(owner)->armed_ = false;
  }
}

}  // namespace stampede::rdma
