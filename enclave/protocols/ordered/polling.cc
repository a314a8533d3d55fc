#include "enclave/protocols/ordered/polling.h"

namespace stampede {

void Polling::on_reply(MemberIndex from, const PollReply& reply) {
  std::optional<PollReply>& last = replies_[from];
  if (reply.echo < began_at_ || (last && reply.echo < last->echo)) return;
  last = reply;
  heard_at_[from] = core_.now();
}

// The replica with the best log goes first, so that as a rule no log needs to be fetched.
Micros Polling::deference() const {
  const auto own = std::make_tuple(core_.view.number, core_.log.end(), core_.index);
  Micros delay = 0;
  for (MemberIndex index = 0; index < core_.known.size(); ++index) {
    const auto& reply = replies_[index];
    if (!reply || !reply->willing || index == core_.index) continue;
    if (std::make_tuple(reply->installed, reply->log_end, index) <= own) continue;
    const bool needs_snapshot = reply->log_start > core_.commit;
    delay += needs_snapshot ? 4 * core_.timing.timeout() : core_.timing.timeout() / 3;
  }
  return delay;
}

bool Polling::step(bool leading) {
  const Tuning& tuning = core_.tuning;
  const Micros interval = std::clamp((core_.now() - began_at_) / 8, tuning.heartbeat_us / 4,
                                     std::max(tuning.heartbeat_us, tuning.idle_heartbeat_us / 4));
  if (core_.clock.reached(next_poll_at_)) {
    core_.send_to_each(core_.others(), Poll{core_.now(), core_.known.table()});
    core_.counters.add(Counter::polls);
    next_poll_at_ = core_.now() + interval;
    core_.clock.wake_at(next_poll_at_);
  }

  replies_[core_.index] = acceptor_.poll_reply(core_.index, 0);
  heard_at_[core_.index] = core_.now();
  size_t willing = 0;
  size_t suspicious = 0;
  bool any_view = false;
  for (MemberIndex index = 0; index < core_.known.size(); ++index) {
    std::optional<PollReply>& reply = replies_[index];
    if (core_.now() > heard_at_[index] + 2 * interval + core_.timing.timeout()) reply.reset();
    if (!reply || !reply->willing) continue;
    ++willing;
    suspicious += reply->suspicious ? 1 : 0;
    any_view = any_view || reply->installed.round != 0;
  }
  const auto& own = replies_[core_.index];
  const bool enough = own && own->willing && core_.quorum.elects(willing, suspicious);
  all_empty_ = enough && !any_view;
  if (!enough || !any_view) {
    quorum_since_ = 0;
    return false;
  }
  if (quorum_since_ == 0) quorum_since_ = core_.now();
  return leading || core_.clock.reached(quorum_since_ + deference());
}

std::string Polling::waiting_for() const {
  if (all_empty_) return "no replica has any state left: restore a backup";
  std::string silent;
  size_t unsuspicious = 0;
  for (MemberIndex index = 0; index < core_.known.size(); ++index) {
    if (const auto& reply = replies_[index]) {
      unsuspicious += reply->suspicious ? 0 : 1;
    } else {
      silent +=
          (silent.empty() ? "replica-" : ", replica-") + std::to_string(raw(core_.known[index].id));
    }
  }
  std::string text = "waiting for " + std::to_string(core_.quorum.unsuspicious_to_elect()) +
                     " replicas that have not restarted (it hears " + std::to_string(unsuspicious) +
                     ")";
  if (core_.config.cluster.durability == Durability::kDisk) {
    text += ", or " + std::to_string(core_.quorum.any_to_elect()) + " of any kind";
  }
  return silent.empty() ? text : text + "; no answer from " + silent;
}

}  // namespace stampede
