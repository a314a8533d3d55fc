#include "enclave/protocols/common/polling.h"

namespace stampede {

void Polling::on_reply(MemberIndex from, const PollReply& reply) {
  std::optional<PollReply>& last = replies_[from];
  if (reply.echo < began_at_ || (last && reply.echo < last->echo)) return;
  last = reply;
  heard_at_[from] = core_.now();
}

// The replica with the best log goes first, so that as a rule no log needs to be fetched.
Micros Polling::deference(MemberSet voters) const {
  const auto own = std::make_tuple(core_.view.number, core_.log.end(), core_.self.id);
  Micros delay = 0;
  for (const MemberIndex index : Each{voters}) {
    const auto& reply = replies_[index];
    if (!reply || !reply->willing || index == core_.index) continue;
    if (std::make_tuple(reply->installed, reply->log_end, core_.known[index].id) <= own) continue;
    const bool needs_snapshot = reply->log_start > core_.commit;
    delay += needs_snapshot ? 4 * core_.timing.timeout() : core_.timing.timeout() / 3;
  }
  return delay;
}

// The willing reply with the highest installed view, if that view's voters may still elect.
const PollReply* Polling::best_reply() const {
  const PollReply* best = nullptr;
  RosterNumber oldest{};
  for (const MemberIndex index : Each{core_.known.present()}) {
    const auto& reply = replies_[index];
    if (!reply || !reply->willing) continue;
    oldest = std::max(oldest, reply->oldest_roster);
    if (best == nullptr || best->installed < reply->installed) best = &*reply;
  }
  const bool usable =
      best != nullptr && best->installed.round != 0 && best->voters.now.number >= oldest;
  return usable ? best : nullptr;
}

Electorate Polling::electorate() const {
  const PollReply* best = best_reply();
  return core_.electorate(best != nullptr ? best->voters : Voters{core_.directive.roster});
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
  MemberSet willing = 0;
  MemberSet suspicious = 0;
  for (const MemberIndex index : Each{core_.known.present()}) {
    std::optional<PollReply>& reply = replies_[index];
    if (core_.now() > heard_at_[index] + 2 * interval + core_.timing.timeout()) reply.reset();
    if (!reply || !reply->willing) continue;
    willing |= bit(index);
    if (reply->suspicious) suspicious |= bit(index);
  }
  const Electorate voters = electorate();
  const bool any_view = best_reply() != nullptr;
  const bool enough =
      (willing & voters.members() & bit(core_.index)) != 0 && voters.elects(willing, suspicious);
  all_empty_ = enough && !any_view;
  if (!enough || !any_view) {
    quorum_since_ = 0;
    return false;
  }
  if (quorum_since_ == 0) quorum_since_ = core_.now();
  return leading || core_.clock.reached(quorum_since_ + deference(voters.members()));
}

std::string Polling::waiting_for() const {
  if (all_empty_) return "no replica has any state left: restore a backup";
  std::string silent;
  size_t unsuspicious = 0;
  const Electorate voters = electorate();
  if ((voters.members() & bit(core_.index)) == 0) return "waiting for a leader: it does not vote";
  for (const MemberIndex index : Each{voters.members()}) {
    if (const auto& reply = replies_[index]) {
      unsuspicious += reply->suspicious ? 0 : 1;
    } else {
      silent +=
          (silent.empty() ? "replica-" : ", replica-") + std::to_string(raw(core_.known[index].id));
    }
  }
  std::string text = "waiting for " + std::to_string(voters.quorum().unsuspicious_to_elect()) +
                     " replicas that have not restarted (it hears " + std::to_string(unsuspicious) +
                     ")";
  if (core_.config.cluster.durability == Durability::kDisk) {
    text += ", or " + std::to_string(voters.quorum().any_to_elect()) + " of any kind";
  }
  return silent.empty() ? text : text + "; no answer from " + silent;
}

}  // namespace stampede
