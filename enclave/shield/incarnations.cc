#include "enclave/shield/incarnations.h"

namespace stampede {

std::optional<MemberIndex> Incarnations::index_of(ReplicaId id) const {
  for (const MemberIndex index : Each{present_}) {
    if (places_[index].id == id) return index;
  }
  return std::nullopt;
}

MemberSet Incarnations::set_of(const std::vector<ReplicaId>& ids) const {
  MemberSet members = 0;
  for (const ReplicaId id : ids) {
    if (const auto index = index_of(id)) members |= bit(*index);
  }
  return members;
}

void Incarnations::learn(const Member& member) {
  if (const auto index = index_of(member.id)) {
    if (member.incarnation <= places_[*index].incarnation) return;
    places_[*index] = member;
    list();
  } else if (member.id > last_ && count(taken_) < kMaxPlaces) {
    add(member);
  }
}

bool Incarnations::agrees_with(const Table& table) const {
  return std::all_of(table.begin(), table.end(), [this](const Member& member) {
    const auto index = index_of(member.id);
    return index ? places_[*index] == member : member.id <= last_;
  });
}

bool Incarnations::enrol(const Table& members, ReplicaId last) {
  const auto is_new = [this](const Member& member) { return !index_of(member.id); };
  if (count(taken_) + std::count_if(members.begin(), members.end(), is_new) > kMaxPlaces) {
    return false;
  }
  last_ = last;
  for (const MemberIndex index : Each{present_}) {
    const ReplicaId id = places_[index].id;
    if (id <= last && find_member(members, id) == nullptr) present_ &= ~bit(index);
  }
  for (const Member& member : members) is_new(member) ? add(member) : learn(member);
  list();
  return true;
}

void Incarnations::add(const Member& member) {
  const MemberIndex index = *Each{~unsigned{taken_}};
  places_[index] = member;
  taken_ |= bit(index);
  present_ |= bit(index);
  list();
}

void Incarnations::list() {
  table_.clear();
  for (const MemberIndex index : Each{present_}) table_.push_back(places_[index]);
  std::sort(table_.begin(), table_.end());
}

}  // namespace stampede
