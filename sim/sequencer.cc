#include "sim/sequencer.h"

#include <utility>

#include "enclave/wire/stamp.h"

namespace stampede::sim {

Sequencer::Sequencer(Scheduler& scheduler, Fabric& fabric)
    : Node(scheduler, fabric, "sequencer", fabric.new_place()) {
  fabric.attach(group_peer(), *this);
}

void Sequencer::program(Epoch epoch, const Key& key, const Table& members) {
  note("takes epoch " + std::to_string(raw(epoch)));
  epoch_ = epoch;
  key_ = key;
  members_ = members;
  set_next_number(1);
}

bool Sequencer::needs_new_epoch() const {
  return epoch_ == Epoch{} || next_number() > STAMPEDE_LAST_SEQUENCE - (1U << 20);
}

void Sequencer::crash() {
  note("crashes");
  epoch_ = {};
}

void Sequencer::stamp(ByteView packet, Audience audience) {
  if (epoch_ == Epoch{}) return;
  Bytes stamped = packet.copy();
  for (size_t i = 0; i < members_.size(); ++i) {
    if ((audience >> i & 1) == 0 || next_[i] > STAMPEDE_LAST_SEQUENCE) continue;
    stampede_stamp(stamped.data(), key_.data(), raw(epoch_), static_cast<uint32_t>(next_[i]++));
    send(replica_peer(members_[i].id), stamped);
  }
}

void Sequencer::receive(ByteView packet, Micros /*now*/) {
  if (packet.size() < STAMPEDE_HEADER_BYTES || !stampede_is_header(packet.data())) return;
  Rng& rng = scheduler_.rng;
  if (rng.chance(skip)) {
    scheduler_.tally.add(Event::stamps_skipped);
    set_next_number(next_number() + rng.spread(1, rng.one_in(4) ? 100'000 : 4));
  }
  if (steer) {
    stamp(packet, steer(packet));
  } else if (!withheld_.empty()) {
    tell_two_stories(std::exchange(withheld_, {}), packet);
  } else if (rng.chance(equivocate)) {
    withheld_ = packet.copy();
  } else {
    stamp(packet, kAllReplicas);
  }
}

void Sequencer::tell_two_stories(ByteView first, ByteView second) {
  note("equivocates");
  scheduler_.tally.add(Event::equivocations);
  const auto some = static_cast<Audience>(scheduler_.rng.next());
  stamp(first, some);
  stamp(second, ~some);
  if (scheduler_.rng.one_in(2)) return;
  stamp(second, some);
  stamp(first, ~some);
}

}  // namespace stampede::sim
