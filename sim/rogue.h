// A client that has a genuine key and follows no rule, and an outsider who has none.
#pragma once

#include "enclave/shield/channel.h"
#include "sim/world.h"

namespace stampede::sim {

class Rogue final : public Node {
 public:
  explicit Rogue(World& world);

  void send_malformed();
  void send_oversized();
  // Sends one of its earlier writes again, or another write under that one's number.
  void reuse_number();
  void claim_write_is_read();
  void complain();
  // Packets that no key has sealed, most of them with a plausible header.
  void send_junk(Peer to);

  // The group, or any replica.
  Peer any_address();

 private:
  void receive(ByteView /*packet*/, Micros /*now*/) override {}
  Micros step(Micros /*now*/) override { return kNever; }

  Bytes request(ClientMessage type, RequestNumber number, ByteView body);
  RequestNumber next_number() { return RequestNumber{++numbers_}; }
  Bytes recorded_write(RequestNumber number);
  void send_sealed(Peer to, ByteView plain);
  void send_request(ByteView plain);

  World& world_;
  Rng& rng_;
  ClientConfig config_;
  Link link_;
  uint64_t numbers_ = 0;
  std::vector<std::pair<RequestNumber, Bytes>> writes_;
};

}  // namespace stampede::sim
