#include "enclave/protocols/ordered/leader_sync.h"

namespace stampede {

LeaderSync::LeaderSync(Core& core) : core_(core), own_goal_set_at_(core.now()) {
  for (Follower& follower : followers_) {
    follower.end = follower.pushed = core.log.end();
    follower.goal_set_at = core.now();
  }
}

void LeaderSync::on_ack(MemberIndex from, const Ack& ack) {
  Follower& follower = followers_[from];
  follower.unanswered_since = 0;
  follower.installed = ack.synced.has_value();
  follower.disk_ok = ack.disk_ok;
  follower.end = ack.end;
  follower.wants_sync = follower.wants_sync || (ack.complaint && ack.echo == 0);
  if (ack.synced) follower.synced = std::max(follower.synced, ack.synced);
}

void LeaderSync::tell_all() {
  for (Follower& follower : followers_) follower.wants_sync = true;
}

void LeaderSync::advance_commit() {
  followers_[core_.index].synced = core_.journal.acknowledgeable();
  std::array<std::pair<Slot, MemberIndex>, kMaxPlaces> copies;
  size_t size = 0;
  for (const MemberIndex index : Each{core_.voting.members()}) {
    if (const auto synced = followers_[index].synced) copies[size++] = {*synced, index};
  }
  std::sort(copies.begin(), copies.begin() + size, std::greater<>());
  MemberSet holders = 0;
  for (size_t i = 0; i < size; ++i) {
    holders |= bit(copies[i].second);
    if (!core_.voting.commits(holders)) continue;
    if (!std::exchange(established_, true)) {
      core_.note_established();
      core_.clock.wake_now();
    }
    return core_.commit_to(copies[i].first);
  }
}

bool LeaderSync::answers(MemberIndex index) {
  const Micros since = followers_[index].unanswered_since;
  return since == 0 || !core_.clock.reached(since + core_.timing.timeout(index));
}

void LeaderSync::judge_followers(MemberSet blocking) {
  const auto stalled = [this](std::optional<Slot> synced, Slot& goal, Micros& set_at) {
    if (synced && *synced >= goal) {
      goal = core_.log.end();
      set_at = core_.now();
    }
    return (!synced || *synced < goal) && core_.clock.reached(set_at + core_.timing.stall());
  };
  MemberSet heard = bit(core_.index);
  const MemberSet caught_up_before = caught_up_;
  fit_ = failed_ = caught_up_ = 0;
  for (const MemberIndex index : Each{core_.others()}) {
    Follower& follower = followers_[index];
    const bool answering = answers(index);
    if (answering) heard |= bit(index);
    if (stalled(follower.synced, follower.goal, follower.goal_set_at) || !answering ||
        !follower.disk_ok || (blocking & bit(index)) != 0) {
      failed_ |= bit(index);
    } else if (follower.installed) {
      fit_ |= bit(index);
      if (follower.end + core_.tuning.window_slots >= core_.log.end()) caught_up_ |= bit(index);
    }
  }
  // A handover may be waiting for one of them.
  if ((caught_up_ & ~caught_up_before) != 0) core_.clock.wake_now();
  const bool own_disk_stalled =
      stalled(core_.journal.acknowledgeable(), own_goal_, own_goal_set_at_);
  // A slow disk is a reason to step down only if the others' disks could carry on.
  const bool replaceable = core_.voting.commits(fit_);
  healthy_ =
      core_.voting.commits(heard) && !core_.journal.failing() && !(own_disk_stalled && replaceable);
}

// In a host-only view new entries go out unasked, before the leader's own disk has them. One that
// has fallen behind asks for what it lacks, at its own pace.
void LeaderSync::push_entries(MemberIndex index) {
  Follower& follower = followers_[index];
  const Slot end = core_.log.end();
  const bool keeps_up = (failed_ & bit(index)) == 0 && follower.pushed >= core_.log.start() &&
                        end <= follower.end + core_.tuning.window_slots;
  while (keeps_up && follower.pushed < end) {
    const Slot slot = ++follower.pushed;
    core_.send(index, Entry{core_.view.number, slot, core_.log[slot].record});
  }
  follower.pushed = end;
}

void LeaderSync::send_sync(MemberIndex index, bool busy) {
  Follower& follower = followers_[index];
  const Tuning& tuning = core_.tuning;
  const Slot end = core_.log.end();
  const bool stale = follower.sent_end != end || follower.sent_commit != core_.commit;
  if (stale && follower.stale_since == 0) follower.stale_since = core_.now();

  const bool answering = answers(index);
  const bool attentive = busy || follower.expects_soon ||
                         (answering && (follower.unanswered_since != 0 || !follower.installed));
  Micros due = follower.sent_at + (attentive ? tuning.heartbeat_us : tuning.idle_heartbeat_us);
  if (stale && answering) due = std::min(due, follower.stale_since + tuning.lazy_sync_us);
  const bool at_once = follower.wants_sync || (hurry_ && follower.sent_end != end);
  if (!at_once && !core_.clock.reached(due)) return;

  const Micros next_within = busy ? tuning.heartbeat_us : tuning.idle_heartbeat_us;
  const Sync sync{core_.view.number,
                  core_.log.point(end),
                  core_.commit,
                  healthy_,
                  core_.now(),
                  static_cast<uint32_t>(next_within),
                  static_cast<uint32_t>(core_.timing.round_trip(index)),
                  established_,
                  core_.successor};
  if (follower.installed) {
    core_.send(index, sync);
  } else {
    core_.send(index, StartView{core_.view, sync});
  }
  follower.wants_sync = false;
  follower.sent_at = core_.now();
  follower.expects_soon = busy;
  follower.sent_end = end;
  follower.sent_commit = core_.commit;
  follower.stale_since = 0;
  if (follower.unanswered_since == 0) follower.unanswered_since = core_.now();
  core_.clock.wake_at(core_.now() + (answering ? tuning.heartbeat_us : next_within));
}

void LeaderSync::step(Micros busy_at, MemberSet blocking) {
  advance_commit();
  judge_followers(blocking);
  const bool busy = core_.now() < busy_at + 2 * core_.tuning.idle_heartbeat_us;
  for (const MemberIndex index : Each{core_.others()}) {
    send_sync(index, busy);
    if (!core_.view.sequenced()) push_entries(index);
  }
  hurry_ = false;
}

}  // namespace stampede
