// How the voters change: one step a view, from a roster to a joint view and on to the next roster.
// docs/membership.md says why that is safe.
#pragma once

#include "enclave/protocols/common/core.h"

namespace stampede {

// The step from `voters` that this replica could lead. It may take it only from an established
// view.
inline std::optional<Voters> next_voters(const Core& core, const Voters& voters) {
  if (voters.next) {
    return voters.next->has(core.self.id) ? std::optional(Voters{*voters.next}) : std::nullopt;
  }
  const std::optional<Roster>& target = core.directive.target;
  if (!target || target->number <= voters.now.number) return std::nullopt;
  return Voters{voters.now, target};
}

// Whether the members that have caught up could serve under `voters`, and include every newcomer.
inline bool are_ready(const Core& core, const Voters& voters, MemberSet caught_up) {
  if (!core.electorate(voters).commits(caught_up)) return false;
  return !voters.next ||
         std::all_of(voters.next->ids.begin(), voters.next->ids.end(), [&](ReplicaId id) {
           const auto index = core.known.index_of(id);
           return voters.now.has(id) || (index && (caught_up & bit(*index)) != 0);
         });
}

}  // namespace stampede
