// Entries in key order: a balanced tree of sorted arrays. It holds no copy of any key.
#pragma once

#include <set>

#include "enclave/store/entry.h"

namespace stampede::store {

class OrderedIndex {
 public:
  void insert(Entry* entry);
  void erase(const Entry* entry);

  // Calls visit(Entry&) for each key from `first` on, and below `end` unless that is empty, until
  // it returns false. It must not insert or erase.
  template <class Visit>
  void scan(ByteView first, ByteView end, const Visit& visit) const {
    if (leaves_.empty()) return;
    auto leaf = leaf_for(first);
    for (size_t i = leaf->position_of(first); leaf != leaves_.end(); ++leaf, i = 0) {
      const bool is_last = !end.empty() && leaf->key(leaf->size - 1) >= end.text();
      const size_t stop = is_last ? leaf->position_of(end) : leaf->size;
      for (; i < stop; ++i) {
        if (i + kPrefetchAhead < stop) __builtin_prefetch(leaf->entries[i + kPrefetchAhead]);
        if (!visit(*leaf->entries[i])) return;
      }
      if (is_last) return;
    }
  }

 private:
  static constexpr size_t kLeafEntries = 128;
  static constexpr size_t kPrefetchAhead = 8;

  // Never empty. Two neighbours together are more than half of one leaf. Its contents change only
  // in ways that keep the leaves in order.
  struct Leaf {
    mutable size_t size = 0;
    mutable std::array<Entry*, kLeafEntries> entries;

    std::string_view key(size_t position) const { return entries[position]->key().text(); }
    size_t position_of(ByteView key) const;
  };
  struct ByFirstKey {
    using is_transparent = void;
    bool operator()(const Leaf& a, const Leaf& b) const { return a.key(0) < b.key(0); }
    bool operator()(std::string_view key, const Leaf& leaf) const { return key < leaf.key(0); }
    bool operator()(const Leaf& leaf, std::string_view key) const { return leaf.key(0) < key; }
  };
  using Leaves = std::set<Leaf, ByFirstKey>;

  Leaves::const_iterator leaf_for(ByteView key) const;
  void merge_with_next(Leaves::const_iterator leaf);

  Leaves leaves_;
};

}  // namespace stampede::store
