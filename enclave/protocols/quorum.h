// All quorum arithmetic, for F crashed replicas and M hosts that have lost state.
#pragma once

#include <algorithm>

#include "enclave/config.h"

namespace stampede {

class Quorum {
 public:
  explicit Quorum(const ClusterSettings& cluster)
      : f_(cluster.max_crashed),
        m_(cluster.max_rolled_back),
        in_memory_(cluster.durability == Durability::kMemory) {}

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

}  // namespace stampede
