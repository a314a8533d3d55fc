// The enclave's ends of the rings: a replica's network and disk, and the source of its input.
#pragma once

#include "enclave/boundary/calls.h"
#include "enclave/replica.h"

namespace stampede {

class RingPump final : public Network, public Disk {
 public:
  explicit RingPump(const Rings& rings);

  void send(Peer to, ByteView packet) override;
  bool submit(const DiskRequest& request) override;

  // Feeds the replica at most one ringful, steps it, and returns its deadline.
  Micros step(Replica& replica);

  // The newest tick. It never falls, and stays far from overflow.
  Micros now() const { return now_; }
  // The host has written something into a ring that no honest host would.
  bool broken() const;

 private:
  void deliver(const RingRecord& record, Replica& replica);

  RingReader inbound_;
  RingWriter packets_;
  RingWriter disk_requests_;
  Bytes request_head_;
  Micros now_ = 0;
  bool bad_record_ = false;
};

}  // namespace stampede
