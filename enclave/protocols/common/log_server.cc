#include "enclave/protocols/common/log_server.h"

namespace stampede {

void LogServer::pin(MemberIndex peer, Slot slot) {
  peers_[peer].pinned = slot;
  peers_[peer].heard_at = core_.now();
}

void LogServer::on_need(MemberIndex from, const Need& need) {
  const Log& log = core_.log;
  if (need.slots.empty()) return;
  const Slot first{need.slots.front().first};
  if (first <= log.start()) return core_.send(from, TooOld{view_, log.start()});
  const Served& peer = peers_[from];
  pin(from, peer.pinned >= log.start() ? std::min(peer.pinned, first - 1) : first - 1);
  for_each_position(need.slots, kWorkPerStep, [&](uint64_t position) {
    const Slot slot{position};
    if (slot > log.start() && slot <= log.end()) {
      core_.send(from, Entry{view_, slot, log[slot].record});
    }
  });
}

void LogServer::on_compare(MemberIndex from, const Compare& compare) {
  std::optional<LogPoint> common;
  for (const LogPoint& point : compare.points) {
    if (core_.log.holds(point)) common = std::max(common.value_or(point), point);
  }
  if (common) pin(from, common->slot);
  core_.send(from, Compared{view_, common});
}

void LogServer::on_pull(MemberIndex from, const SnapshotPull& pull) {
  Served& peer = peers_[from];
  if (pull.transfer < peer.transfer) return;
  if (pull.transfer > peer.transfer) {
    peer.transfer = pull.transfer;
    peer.sender = std::make_unique<SnapshotSender>(core_);
    core_.counters.add(Counter::snapshots_sent);
  }
  if (!peer.sender) return core_.send(from, SnapshotPiece{view_, pull.transfer});
  pin(from, peer.sender->slot());
  peer.sender->send(from, pull);
}

void LogServer::on_ack(MemberIndex from, const Ack& ack) {
  Served& peer = peers_[from];
  peer.heard_at = core_.now();
  if (!ack.synced) return;
  if (peer.sender && ack.end >= peer.sender->slot()) peer.sender.reset();
  if (!peer.sender) peer.pinned = ack.end;
}

Slot LogServer::step() {
  Slot lowest{UINT64_MAX};
  for (Served& peer : peers_) {
    if (peer.heard_at == 0) continue;
    // A silent peer that was merely in step holds memory only briefly.
    const Micros grace = peer.sender ? core_.timing.stall() : 4 * core_.timing.timeout();
    if (peer.sender ? core_.clock.reached(peer.heard_at + grace)
                    : core_.now() >= peer.heard_at + grace) {
      peer = {Slot{UINT64_MAX}, 0, peer.transfer};
    } else if (peer.pinned >= core_.log.start()) {
      lowest = std::min(lowest, peer.pinned);
    }
  }
  return lowest;
}

}  // namespace stampede
