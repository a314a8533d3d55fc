#include "enclave/protocols/common/timeouts.h"

namespace stampede {
namespace {

constexpr size_t kTimeoutsPerRound = 64;  // The bits of a vote.

}  // namespace

TimeoutVote vote_on_timeouts(Core& core, const TimeoutQuery& query) {
  StateMachine& machine = core.service->machine();
  machine.set_time(core.now());
  TimeoutVote vote{query.view, query.round};
  for (size_t i = 0; i < std::min(query.timeouts.size(), kTimeoutsPerRound); ++i) {
    if (machine.is_due(query.timeouts[i])) vote.due |= uint64_t{1} << i;
  }
  return vote;
}

void Timeouts::on_vote(MemberIndex from, const TimeoutVote& vote) {
  if (vote.round != query_.round) return;
  votes_[from] |= vote.due;
  answered_ |= bit(from);
}

void Timeouts::ask() {
  size_t bytes = 0;
  const auto too_many = std::find_if(due_.begin(), due_.end(), [&](const Bytes& timeout) {
    STAMPEDE_CHECK(timeout.size() <= StateMachine::kMaxTimeoutBytes);
    bytes += 1 + timeout.size();
    return bytes > max_body_bytes(core_.config.cluster.packet_bytes);
  });
  due_.erase(too_many, due_.end());
  // The same question keeps its round, so that votes slower than the asking still count.
  if (due_ != query_.timeouts) {
    query_ = {core_.view.number, query_.round + 1, due_};
    votes_ = {};
    answered_ = 0;
    votes_[core_.index] = UINT64_MAX;
  }
  core_.send_to_each(core_.others(), query_);
  asked_at_ = core_.now();
  collecting_ = true;
  if (core_.voting.commits(bit(core_.index))) core_.clock.wake_now();
}

void Timeouts::set_timer(Slot after) {
  StateMachine& machine = core_.service->machine();
  if (core_.service->executed() < after || machine.fault() != nullptr) return;
  due_.clear();
  const Micros next = machine.due_timeouts(0, 1, due_);
  if (due_.empty()) {
    skip_ = 0;
    collecting_ = false;
    return core_.clock.wake_at(next);
  }
  const Micros again = std::max(core_.tuning.heartbeat_us, core_.timing.retry());
  if (due_.front() == oldest_ && !core_.clock.reached(asked_at_ + again)) return;
  oldest_ = due_.front();
  // A follower that has restarted finds old timeouts due much later. They must not hide newer ones.
  if (collecting_ && core_.voting.commits(answered_ | bit(core_.index))) {
    skip_ += query_.timeouts.size();
  }
  due_.clear();
  machine.due_timeouts(skip_, kTimeoutsPerRound, due_);
  if (due_.empty()) machine.due_timeouts(skip_ = 0, kTimeoutsPerRound, due_);
  ask();
  core_.clock.wake_at(asked_at_ + again);
}

std::optional<Bytes> Timeouts::step() {
  if (!collecting_) return std::nullopt;
  Bytes body;
  for (size_t i = 0; i < query_.timeouts.size(); ++i) {
    MemberSet backers = 0;
    for (const MemberIndex index : Each{core_.voting.members()}) {
      if ((votes_[index] >> i & 1) != 0) backers |= bit(index);
    }
    if (core_.voting.commits(backers)) Writer{body}(query_.timeouts[i]);
  }
  if (body.empty()) return std::nullopt;
  collecting_ = false;
  return core_.own_record(ClientMessage::kTimeouts, body);
}

}  // namespace stampede
