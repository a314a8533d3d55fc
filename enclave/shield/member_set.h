// Replicas by their place in the table of incarnations, and sets of them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stampede {

using MemberIndex = size_t;
// More than kMaxReplicas, since the place of one that has left is not free at once.
constexpr size_t kMaxPlaces = 16;

// A bit for each MemberIndex.
using MemberSet = uint16_t;
constexpr MemberSet bit(MemberIndex index) { return static_cast<MemberSet>(1U << index); }
constexpr size_t count(MemberSet members) { return __builtin_popcount(members); }

// for (const MemberIndex index : Each{members})
struct Each {
  unsigned rest;

  Each begin() const { return *this; }
  static Each end() { return {0}; }
  MemberIndex operator*() const { return __builtin_ctz(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator!=(const Each& other) const { return rest != other.rest; }
};

}  // namespace stampede
