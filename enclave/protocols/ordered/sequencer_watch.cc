#include "enclave/protocols/ordered/sequencer_watch.h"

namespace stampede {
namespace {

// Packets lost in a row before the sequencer counts as gone.
constexpr uint32_t kAttempts = 8;
// One that still stamps other packets is more likely overloaded than censoring, and gets longer.
constexpr uint32_t kAttemptsWhileHeard = 4 * kAttempts;

}  // namespace

void SequencerWatch::send_canary() {
  ++attempts_;
  last_sent_at_ = core_.now();
  core_.shield.relay(canary_);
}

void SequencerWatch::relay(ByteView record) {
  core_.counters.add(Counter::requests_relayed);
  if (!canary_.empty()) return core_.shield.relay(record);
  canary_ = record.copy();
  send_canary();
}

void SequencerWatch::probe() {
  if (!canary_.empty()) return;
  canary_ = core_.own_record(ClientMessage::kProbe);
  send_canary();
}

void SequencerWatch::on_stamped(const Stamped& packet, bool usable) {
  const Epoch epoch = packet.stamp.epoch;
  const bool newer = epoch > core_.view.epoch && core_.sequencer.trusts(epoch, core_.now());
  if (usable) heard_at_ = core_.now();
  if (!packet.own || packet.replayed || packet.record != ByteView(canary_)) {
    if (newer) probe();
    return;
  }
  if (newer && epoch != core_.sequencer.epoch()) {
    core_.sequencer.use(epoch, packet.stamp.sequence);
    core_.counters.add(Counter::sequencer_found);
  }
  if (usable || newer) {
    canary_.clear();
    attempts_ = 0;
  }
}

void SequencerWatch::step() {
  if (!core_.config.cluster.use_sequencer || core_.sequencer.epoch() != core_.view.epoch) return;
  const Tuning& tuning = core_.tuning;
  const bool sequenced = core_.view.sequenced();
  if (canary_.empty()) {
    if (sequenced && !core_.clock.reached(heard_at_ + tuning.idle_heartbeat_us)) return;
    probe();
  }
  const Micros interval =
      sequenced ? core_.timing.timeout() / kAttempts
                : std::min(tuning.heartbeat_us * attempts_, tuning.idle_heartbeat_us / 2);
  if (!core_.clock.reached(last_sent_at_ + interval)) return;
  const bool heard = core_.now() < heard_at_ + core_.timing.timeout() / 2;
  if (sequenced && attempts_ >= (heard ? kAttemptsWhileHeard : kAttempts)) {
    core_.sequencer.lost(core_.now() + tuning.distrust_us);
    core_.counters.add(Counter::sequencer_lost);
  } else {
    send_canary();
    core_.clock.wake_at(core_.now() + interval);
  }
}

}  // namespace stampede
