#include "xdp/sequencer.h"

#include <algorithm>
#include <stdexcept>

#include "enclave/wire/limits.h"

namespace stampede {

static_assert(STAMPEDE_MAX_MEMBERS == kMaxReplicas);

stampede_endpoint to_endpoint(UdpAddress address) {
  return {htonl(address.ip), htons(address.port), 0};
}

stampede_group to_group(const GroupPlan& plan) {
  STAMPEDE_CHECK(plan.members.size() <= STAMPEDE_MAX_MEMBERS);
  stampede_group group{};
  group.next_number = plan.first_number;
  group.epoch = raw(plan.epoch);
  std::copy(plan.key.begin(), plan.key.end(), group.key);
  group.address = to_endpoint(plan.address);
  for (const GroupMember& from : plan.members) {
    stampede_member& member = group.members[group.member_count++];
    member.endpoint = to_endpoint(from.address);
    std::copy(from.mac.begin(), from.mac.end(), member.mac);
  }
  return group;
}

void Sequencer::program(const GroupPlan& plan) {
  check(plan);
  retain(plan.address);
  try {
    path_.install(plan);
  } catch (...) {
    release(plan.address);
    throw;
  }
  if (const auto old = held_.find(plan.id); old != held_.end()) release(old->second.address);
  held_[plan.id] = {plan.epoch, plan.address};
}

void Sequencer::remove(GroupId group) {
  const auto found = held_.find(group);
  if (found == held_.end()) return;
  path_.uninstall(group);
  release(found->second.address);
  held_.erase(found);
}

std::vector<Sequencer::GroupStatus> Sequencer::groups() const {
  constexpr uint64_t kUsedUp = uint64_t{STAMPEDE_LAST_SEQUENCE} + 1;
  std::vector<GroupStatus> groups;
  for (const auto& [id, held] : held_) {
    groups.push_back({id, held.epoch, std::min(path_.next_number(id), kUsedUp)});
  }
  return groups;
}

void Sequencer::check(const GroupPlan& plan) const {
  if (plan.members.empty() || plan.members.size() > STAMPEDE_MAX_MEMBERS) {
    throw std::invalid_argument("a group has 1 to " + std::to_string(STAMPEDE_MAX_MEMBERS) +
                                " members");
  }
  if (plan.epoch == Epoch{} || plan.first_number == 0) {
    throw std::invalid_argument("epochs and sequence numbers start at 1");
  }
  const auto old = held_.find(plan.id);
  if (old == held_.end() && held_.size() == STAMPEDE_MAX_GROUPS) {
    throw std::invalid_argument("there is no room for more than " +
                                std::to_string(STAMPEDE_MAX_GROUPS) + " groups");
  }
  // Starting an epoch again would give its numbers out twice.
  if (old != held_.end() && plan.epoch <= old->second.epoch) {
    throw std::invalid_argument("group " + std::to_string(raw(plan.id)) + " is already at epoch " +
                                std::to_string(raw(old->second.epoch)));
  }
}

void Sequencer::retain(UdpAddress address) {
  if (groups_at_.count(address.pack()) == 0) path_.listen(address);
  ++groups_at_[address.pack()];
}

void Sequencer::release(UdpAddress address) {
  if (--groups_at_[address.pack()] != 0) return;
  groups_at_.erase(address.pack());
  path_.stop_listening(address);
}

}  // namespace stampede
