// How two replicas come to hold the two ends of one connection, apart from any device.
//
// Each tells the other its terms, in messages that may be lost, late or false. An end that breaks,
// or learns that the other has, makes a new connection. That is costly, so it is done at most once
// in kReplacementPauseUs whatever the other end does.
#pragma once

#include <functional>
#include <memory>

#include "enclave/wire/ids.h"

namespace stampede::rdma {

// What the other end needs to connect.
struct Offer {
  uint64_t life = 0;  // Random. Its low bits are the first packet sequence number.
  uint32_t queue_pair = 0;
  uint64_t ring_address = 0;
  uint32_t ring_key = 0;
  uint8_t mtu = 0;  // An ibv_mtu.
  STAMPEDE_FIELDS(life, queue_pair, ring_address, ring_key, mtu)
};

// A life of 0 is none.
struct Terms {
  Offer offer;
  uint64_t taken_life = 0;
  STAMPEDE_FIELDS(offer, taken_life)
};

// `Connection` is RingConnection.
template <class Connection>
class Pairing {
 public:
  static constexpr Micros kReplacementPauseUs = 100'000;

  explicit Pairing(std::function<std::unique_ptr<Connection>()> make)
      : make_(std::move(make)), connection_(make_()) {}

  // Null while the connection is broken, or in the hands of the thread that connects it.
  Connection* readable() const {
    return connection_->connecting() || connection_->broken() ? nullptr : connection_.get();
  }
  // Also null until the other end has connected.
  Connection* writable() const { return peer_connected_ ? readable() : nullptr; }

  bool connecting() const { return connection_->connecting(); }

  Terms terms() const {
    return readable() ? Terms{connection_->offer(), connection_->peer_life()} : Terms{};
  }

  bool is_due_for_replacement(Micros now) const {
    return connection_->broken() && !connection_->connecting() && now >= next_replacement_;
  }

  // The next three are true if there are new terms to tell.
  bool finish_connecting() { return connection_->finish_connecting(); }

  bool replace_if_broken(Micros now) {
    if (!is_due_for_replacement(now)) return false;
    next_replacement_ = now + kReplacementPauseUs;
    connection_.reset();  // First, so that the two never hold locked memory together.
    connection_ = make_();
    peer_connected_ = false;
    return true;
  }

  // An offer is taken only from an end that is free, or has taken ours. Otherwise two ends that had
  // both started over would go on answering each other's stale offers.
  bool hear(const Terms& theirs, Micros now) {
    if (theirs.offer.life == 0) return false;
    if (connection_->peer_life() != 0 && connection_->peer_life() != theirs.offer.life) {
      connection_->abandon();
    }
    const bool replaced = replace_if_broken(now);
    if (connection_->broken()) return replaced;
    const bool has_taken_ours = theirs.taken_life == connection_->offer().life;
    if (connection_->peer_life() == 0 && (has_taken_ours || theirs.taken_life == 0)) {
      connection_->connect(theirs.offer);
    }
    peer_connected_ = peer_connected_ || has_taken_ours;
    return replaced;
  }

 private:
  const std::function<std::unique_ptr<Connection>()> make_;
  std::unique_ptr<Connection> connection_;
  bool peer_connected_ = false;
  Micros next_replacement_ = 0;
};

}  // namespace stampede::rdma
