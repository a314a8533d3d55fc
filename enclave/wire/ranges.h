// Sets of slots, pieces or bytes, as messages name them.
#pragma once

#include <algorithm>

#include "enclave/wire/codec.h"

namespace stampede {

struct Range {
  uint64_t first = 0;
  uint32_t count = 0;
  STAMPEDE_FIELDS(first, count)

  uint64_t end() const { return first + count; }
};

using Ranges = std::vector<Range>;

// So many fit into one message in the smallest packet.
constexpr size_t kMaxRanges = 30;

// Adds a position above all others. False if that takes a range too many.
inline bool extend(Ranges& ranges, uint64_t position) {
  if (!ranges.empty() && ranges.back().end() == position) {
    ++ranges.back().count;
  } else if (ranges.size() < kMaxRanges) {
    ranges.push_back({position, 1});
  } else {
    return false;
  }
  return true;
}

// Visits the first `limit` positions.
template <class Visit>
void for_each_position(const Ranges& ranges, size_t limit, Visit visit) {
  for (const Range& range : ranges) {
    for (uint32_t i = 0; i < range.count && limit > 0; ++i, --limit) visit(range.first + i);
  }
}

}  // namespace stampede
