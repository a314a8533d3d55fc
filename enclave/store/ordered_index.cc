#include "enclave/store/ordered_index.h"

namespace stampede::store {

size_t OrderedIndex::Leaf::position_of(ByteView key) const {
  size_t low = 0;
  for (size_t high = size; low < high;) {
    const size_t middle = (low + high) / 2;
    // Each probe is a cache miss, so start on both candidates for the next one.
    __builtin_prefetch(entries[(low + middle) / 2] + 1);
    __builtin_prefetch(entries[(middle + high) / 2] + 1);
    if (this->key(middle) < key.text()) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

OrderedIndex::Leaves::const_iterator OrderedIndex::leaf_for(ByteView key) const {
  const auto after = leaves_.upper_bound(key.text());
  return after == leaves_.begin() ? after : std::prev(after);
}

void OrderedIndex::insert(Entry* entry) {
  // Keys that arrive in order, as in a restore, need no search and leave full leaves behind.
  const Leaf* last = leaves_.empty() ? nullptr : &*leaves_.rbegin();
  if (last == nullptr || last->key(last->size - 1) < entry->key().text()) {
    if (last != nullptr && last->size < kLeafEntries) {
      last->entries[last->size++] = entry;
    } else {
      leaves_.insert(leaves_.end(), Leaf{1, {entry}});
    }
    return;
  }

  auto leaf = leaf_for(entry->key());
  size_t position = leaf->position_of(entry->key());
  if (leaf->size == kLeafEntries) {
    constexpr size_t kHalf = kLeafEntries / 2;
    Leaf upper{kHalf, {}};
    std::copy_n(leaf->entries.begin() + kHalf, kHalf, upper.entries.begin());
    leaf->size = kHalf;
    const auto next = leaves_.insert(std::next(leaf), upper);
    if (position > kHalf) {
      leaf = next;
      position -= kHalf;
    }
  }
  Entry** entries = leaf->entries.data();
  std::copy_backward(entries + position, entries + leaf->size, entries + leaf->size + 1);
  entries[position] = entry;
  ++leaf->size;
}

void OrderedIndex::erase(const Entry* entry) {
  const auto leaf = leaf_for(entry->key());
  Entry** entries = leaf->entries.data();
  Entry** end = std::remove(entries, entries + leaf->size, entry);
  --leaf->size;
  STAMPEDE_CHECK(end == entries + leaf->size);
  if (leaf->size == 0) {
    leaves_.erase(leaf);
    return;
  }
  merge_with_next(leaf);
  if (leaf != leaves_.begin()) merge_with_next(std::prev(leaf));
}

void OrderedIndex::merge_with_next(Leaves::const_iterator leaf) {
  const auto next = std::next(leaf);
  if (next == leaves_.end() || leaf->size + next->size > kLeafEntries / 2) return;
  std::copy_n(next->entries.begin(), next->size, leaf->entries.begin() + leaf->size);
  leaf->size += next->size;
  leaves_.erase(next);
}

}  // namespace stampede::store
