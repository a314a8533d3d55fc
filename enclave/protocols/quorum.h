// All quorum arithmetic, for F crashed replicas and M hosts that have lost state.
#pragma once

#include <algorithm>

#include "enclave/config.h"
#include "enclave/shield/incarnations.h"

namespace stampede {

// The sizes of one roster's quorums.
class Quorum {
 public:
  Quorum(const Roster& roster, Durability durability)
      : f_(roster.max_crashed),
        m_(roster.max_rolled_back),
        in_memory_(durability == Durability::kMemory) {}

  size_t replicas() const { return std::max(m_, f_) + f_ + 1; }

  // Copies that commit an entry, and the size of a fast set. More than M, and there with F down.
  size_t commit() const { return replicas() - f_; }

  // Whether a candidate has heard enough. F+1 replicas meet every commit quorum in one replica,
  // and F+1+M meet it in one that has lost nothing. Fewer than commit() could not serve anyway.
  bool elects(size_t promises, size_t suspicious) const {
    if (promises < commit()) return false;
    return promises - suspicious >= f_ + 1 || (!in_memory_ && promises >= f_ + 1 + m_);
  }

  size_t unsuspicious_to_elect() const { return f_ + 1; }
  size_t any_to_elect() const { return f_ + 1 + m_; }

 private:
  size_t f_;
  size_t m_;
  bool in_memory_;
};

// Judges sets of members. Those that do not vote count for nothing, and joint voters need a quorum
// of each roster. It knows the members that `known` held when it was made.
class Electorate {
 public:
  Electorate(const Voters& voters, const Incarnations& known, Durability durability)
      : now_(voters.now, known, durability),
        next_(voters.next ? *voters.next : voters.now, known, durability) {}

  MemberSet members() const { return now_.members | next_.members; }
  // Of the roster that stands.
  const Quorum& quorum() const { return now_.quorum; }

  bool commits(MemberSet copies) const { return now_.commits(copies) && next_.commits(copies); }
  bool elects(MemberSet promised, MemberSet suspicious) const {
    return now_.elects(promised, suspicious) && next_.elects(promised, suspicious);
  }

 private:
  struct Chamber {
    Chamber(const Roster& roster, const Incarnations& known, Durability durability)
        : members(known.set_of(roster.ids)), quorum(roster, durability) {}

    bool commits(MemberSet copies) const { return count(copies & members) >= quorum.commit(); }
    bool elects(MemberSet promised, MemberSet suspicious) const {
      return quorum.elects(count(promised & members), count(promised & suspicious & members));
    }

    MemberSet members;
    Quorum quorum;
  };

  Chamber now_;
  Chamber next_;
};

}  // namespace stampede
