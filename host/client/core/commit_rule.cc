#include "host/client/core/commit_rule.h"

namespace stampede {
namespace {

// Rule 2: the whole fast set that the view names, and no other majority.
bool fast_set_agrees(const ReplyAssembly& reply, const ReplyHead& head, const Votes& votes) {
  const LogPoint point{{}, reply.slot, head.digest};
  const auto agrees = [&](ReplicaId member) {
    return member == reply.view.leader ||
           std::any_of(votes.begin(), votes.end(), [&](const auto& cast) {
             const auto& [voter, vote] = cast;
             return voter == member && vote.view == reply.view && vote.point == point;
           });
  };
  return std::all_of(head.fast_set.begin(), head.fast_set.end(), agrees);
}

bool covers(const Committed& known, const ReplyAssembly& reply) {
  return known.view == reply.view && reply.slot <= known.slot;
}

}  // namespace

void CommitRule::raise(Committed& known, const Committed& news) {
  if (known.view != news.view || known.slot < news.slot) known = news;
}

Commit CommitRule::judge(const ReplyAssembly& reply, const Votes& votes) {
  const auto& head = reply.head();
  if (!head) return Commit::kNone;
  if (head->fast_set.empty()) return Commit::kSlow;
  if (fast_set_agrees(reply, *head, votes)) raise(fast_, {reply.view, reply.slot});
  if (covers(fast_, reply)) return Commit::kFast;
  return covers(slow_, reply) ? Commit::kSlow : Commit::kNone;
}

}  // namespace stampede
