#include "sim/node.h"

#include "sim/fabric.h"

namespace stampede::sim {
namespace {

constexpr size_t kInboxPackets = 512;
constexpr Micros kMaxWakeUpUs = 15;  // Packets that arrive this close together form a batch.

}  // namespace

Node::Node(Scheduler& scheduler, Fabric& fabric, std::string name, Places place)
    : scheduler_(scheduler),
      fabric_(fabric),
      name_(std::move(name)),
      place_(place),
      clock_base_(scheduler.rng.spread(kSecond, 1'000'000 * kSecond)),
      clock_since_(scheduler.now()) {
  wake();
}

void Node::send(Peer to, ByteView packet) { fabric_.send(*this, to, packet); }

void Node::deliver(Packet packet) {
  if (!alive_ || inbox_.size() >= kInboxPackets) return;
  inbox_.push_back(std::move(packet));
  wake_at(scheduler_.now() + scheduler_.rng.below(kMaxWakeUpUs));
}

void Node::pause() {
  note("pauses");
  paused_ = true;
}

void Node::resume() {
  if (!alive_ || !paused_) return;
  note("resumes");
  paused_ = false;
  wake();
}

void Node::stop() {
  if (alive_) note("stops");
  alive_ = false;
  inbox_.clear();
}

void Node::set_clock_rate(uint64_t rate) {
  if (!alive_ || rate == clock_rate_) return;
  note("clock runs at " + std::to_string(rate) + "x");
  clock_base_ = clock();
  clock_since_ = scheduler_.now();
  clock_rate_ = rate;
  clock_ran_ahead_ = clock_ran_ahead_ || rate > 1;
  wake();
}

void Node::jump_clock(int64_t micros) {
  note("clock jumps by " + std::to_string(micros) + " us");
  clock_base_ += micros;
  clock_ran_ahead_ = clock_ran_ahead_ || micros > 0;
  wake();
}

void Node::wake_at(Micros real_time) {
  if (real_time >= next_run_ || paused_) return;
  next_run_ = real_time;
  scheduler_.at(real_time, [this, real_time] {
    if (next_run_ == real_time) run();
  });
}

void Node::run() {
  next_run_ = kNever;
  if (!alive_ || paused_) return;
  const Micros now = clock();
  for (const Packet& packet : inbox_) receive(*packet, now);
  inbox_.clear();
  const Micros wanted = step(now);
  if (wanted <= now) {
    wake_at(scheduler_.now() + 1 + scheduler_.rng.below(kMaxWakeUpUs));
  } else if (wanted != kNever && clock_rate_ != 0) {
    wake_at(scheduler_.now() + (wanted - now + clock_rate_ - 1) / clock_rate_);
  }
}

}  // namespace stampede::sim
