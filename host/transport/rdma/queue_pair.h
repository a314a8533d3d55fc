// A queue pair with its own two completion queues, posted to in batches.
//
// Sends are numbered from 1 as they are queued. Only one in kSignalEvery asks for a completion,
// which stands for all before it.
#pragma once

#include "host/transport/rdma/device.h"

namespace stampede::rdma {

class QueuePair {
 public:
  static constexpr size_t kSignalEvery = 32;

  // Each of its queues holds `depth` requests, a multiple of kSignalEvery.
  QueuePair(const Device& device, const Domain& domain, ibv_qp_type type, size_t depth,
            TransportCounters& counters);
  QueuePair(const QueuePair&) = delete;

  // False if the device refuses. Unlike the rest, it may be called from any thread.
  bool move_to(ibv_qp_state state, ibv_qp_attr attributes = {}, int mask = 0) const;
  // Back to the state it was made in, under the same number.
  void reset();

  // Whether a send may be queued. If so, send number `queued() + 1 - depth` has completed.
  bool has_room();
  // The caller fills in the opcode and the destination.
  ibv_send_wr& queue_send(ibv_sge piece);
  // What does not fit `piece` goes on in `overflow`. A piece of no bytes is no buffer.
  void queue_receive(uint64_t id, ibv_sge piece = {}, ibv_sge overflow = {});
  // One doorbell for all queued sends. Receives wait until there are enough to be worth one.
  void post();

  // The receives that have succeeded since the last call, valid until the next.
  const std::vector<ibv_wc>& take_arrivals();
  // Asks for an event at the next arrival. False if one is already here.
  bool may_sleep();
  // Reads the device's events, so that its descriptor is no longer readable.
  static void take_events(const Device& device);

  ibv_qp* get() const { return pair_.get(); }
  uint64_t queued() const { return queued_; }
  uint64_t completed() const { return completed_; }
  bool broken() const { return broken_; }

 private:
  template <class Request>
  struct Batch {
    std::vector<Request> requests;
    std::vector<std::array<ibv_sge, 2>> pieces;  // For each request.
  };

  Owned<ibv_qp> create(const Domain& domain, ibv_qp_type type);
  template <class Request>
  void ring(Batch<Request>& batch, int (*verb)(ibv_qp*, Request*, Request**));
  void reap_sends();
  void poll(ibv_cq* queue, std::vector<ibv_wc>& succeeded);

  const size_t depth_;
  TransportCounters& counters_;
  size_t max_inline_bytes_ = 0;
  const Owned<ibv_cq> sent_queue_;
  const Owned<ibv_cq> arrival_queue_;
  const Owned<ibv_qp> pair_;

  Batch<ibv_send_wr> sends_;
  Batch<ibv_recv_wr> receives_;
  std::vector<ibv_wc> sent_, arrived_, taken_;
  uint64_t queued_ = 0;
  uint64_t completed_ = 0;
  bool armed_ = false;
  bool broken_ = false;
};

}  // namespace stampede::rdma
