// AllConcur's overlay digraph, and its test for early termination.
#pragma once

#include <algorithm>
#include <array>

#include "enclave/shield/member_set.h"

namespace stampede::allconcur {

// Each replica sends to the next F+1 in a ring. It takes F+1 failures to cut that graph.
class Overlay {
 public:
  Overlay(size_t replicas, size_t max_crashed) {
    for (MemberIndex from = 0; from < replicas; ++from) {
      for (size_t hop = 1; hop <= std::min(max_crashed + 1, replicas - 1); ++hop) {
        const MemberIndex to = (from + hop) % replicas;
        successors_[from] |= bit(to);
        predecessors_[to] |= bit(from);
      }
    }
  }

  MemberSet successors(MemberIndex of) const { return successors_[of]; }
  MemberSet predecessors(MemberIndex of) const { return predecessors_[of]; }

  // The tracking digraph of a message: those of `members` that may have it, given some `holders`.
  // One that has failed may have passed it to any successor that has not reported the failure.
  // `reporters` has, for each replica, those that have.
  MemberSet track(MemberSet holders, MemberSet members,
                  const std::array<MemberSet, kMaxPlaces>& reporters) const {
    for (MemberSet before = 0; holders != before;) {
      before = holders;
      for (const MemberIndex holder : Each{before}) {
        if (reporters[holder] != 0) holders |= successors_[holder] & members & ~reporters[holder];
      }
    }
    return holders;
  }

 private:
  std::array<MemberSet, kMaxPlaces> successors_{};
  std::array<MemberSet, kMaxPlaces> predecessors_{};
};

}  // namespace stampede::allconcur
