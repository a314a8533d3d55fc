#include "enclave/directive.h"

#include "enclave/protocols/quorum.h"
#include "enclave/shield/generations.h"

namespace stampede {
namespace {

template <class Items, class Rank>
bool rises(const Items& items, Rank rank) {
  const auto falls = [&](const auto& a, const auto& b) { return rank(a) >= rank(b); };
  return std::adjacent_find(items.begin(), items.end(), falls) == items.end();
}

const char* keys_error(const Directive& directive) {
  const auto& keys = directive.keys;
  if (keys.empty() || keys.size() > 2) return "there must be one or two generations of keys";
  const TrafficKeys& older = keys.front();
  const TrafficKeys& newer = keys.back();
  if (tag_of(older.generation) == kKnockTag || tag_of(newer.generation) == kKnockTag) {
    return "the low byte of a key generation is 0";
  }
  if (keys.size() == 2 && (older.generation >= newer.generation ||
                           tag_of(older.generation) == tag_of(newer.generation) ||
                           older.first_epoch > newer.first_epoch)) {
    return "the key generations do not rise, or share their low byte";
  }
  if (directive.sending != older.generation && directive.sending != newer.generation) {
    return "the keys to send with are missing";
  }
  if (directive.clients.size() > kMaxClients) return "there are more than 512 clients";
  if (!rises(directive.clients, [](const ClientEntry& client) { return client.id; })) {
    return "the client ids do not rise";
  }
  return nullptr;
}

const char* roster_error(const Roster& roster, const Table& members) {
  if (roster.number == RosterNumber{}) return "a roster's number is 0";
  if (roster.max_crashed > 3 || roster.max_rolled_back > 3) {
    return "F and M are at most 3: larger sizes are not model-checked";
  }
  if (roster.ids.size() != Quorum(roster, Durability::kDisk).replicas()) {
    return "the number of replicas is not max(M, F) + F + 1";
  }
  if (!rises(roster.ids, [](ReplicaId id) { return id; })) return "the replica ids do not rise";
  for (const ReplicaId id : roster.ids) {
    if (find_member(members, id) == nullptr) return "a voter is not a member";
  }
  return nullptr;
}

const char* lineup_error(std::vector<ReplicaId> ids, const Roster& roster) {
  std::sort(ids.begin(), ids.end());
  const bool fits = ids.size() >= Quorum(roster, Durability::kDisk).commit() &&
                    std::includes(roster.ids.begin(), roster.ids.end(), ids.begin(), ids.end());
  return ids.empty() || fits ? nullptr : "the lineup is not a quorum of the voters";
}

}  // namespace

const char* directive_error(const Directive& directive) {
  if (directive.serial == 0) return "the directive's serial is 0";
  if (const char* error = keys_error(directive)) return error;
  const Table& members = directive.members;
  if (members.size() > kMaxReplicas || directive.addresses.size() > kMaxReplicas) {
    return "there are more than 9 members";
  }
  if (!rises(members, [](const Member& member) { return member.id; })) {
    return "the replica ids do not rise";
  }
  for (const Member& member : members) {
    if (member.incarnation == Incarnation{}) return "an incarnation is 0";
    if (member.id > directive.last_replica) return "a member's id has not been issued";
  }
  if (const char* error = roster_error(directive.roster, members)) return error;
  if (const char* error = lineup_error(directive.lineup, directive.roster)) return error;
  if (!directive.target) return nullptr;
  if (directive.target->number <= directive.roster.number)
    return "the rosters' numbers do not rise";
  return roster_error(*directive.target, members);
}

const char* open_directive(const Key& control, ByteView message, Directive& directive) {
  SealedDirective envelope;
  if (!decode(message, envelope)) return "the directive is truncated";
  Bytes plain(envelope.sealed.bytes.size());
  if (!Aead(derive_key(control, "directive", envelope.salt))
           .open(0, {}, envelope.sealed.bytes, envelope.tag.data(), plain.data())) {
    return "the directive is not from the control plane, or not for this incarnation";
  }
  if (!decode(plain, directive)) {
    return "the directive is malformed: the control plane and the enclave differ in version";
  }
  return directive_error(directive);
}

}  // namespace stampede
