// Finds the items of an ordered map by a hash of their keys, which is several times quicker.
#pragma once

#include "enclave/platform/platform.h"
#include "enclave/store/siphash.h"

namespace stampede::abd {

// `Item` is a pair of a string and a value, and never moves or goes.
template <class Item>
class KeyIndex {
 public:
  explicit KeyIndex(Random& random) : secret_(random.draw<store::SipKey>()) {}

  uint64_t hash(ByteView key) const { return store::siphash(secret_, key); }
  Item* find(ByteView key, uint64_t hash) const {
    return probe(hash, [key](const Item& item) { return item.first == key.text(); });
  }
  // The first with this hash, without touching it.
  Item* guess(uint64_t hash) const {
    return probe(hash, [](const Item& /*item*/) { return true; });
  }
  void prefetch(uint64_t hash) const {
    const std::vector<Cell>& cells = shards_[hash >> kShardShift].cells;
    if (!cells.empty()) __builtin_prefetch(&cells[hash & (cells.size() - 1)]);
  }

  void add(Item& item) {
    const uint64_t hash = this->hash(ByteView(item.first));
    Shard& shard = shards_[hash >> kShardShift];
    if (4 * ++shard.items > 3 * shard.cells.size()) {
      std::vector<Cell> larger(std::max<size_t>(4, 2 * shard.cells.size()));
      for (const Cell& cell : shard.cells) {
        if (cell.item != nullptr) place(larger, cell);
      }
      shard.cells.swap(larger);
    }
    place(shard.cells, {hash, &item});
  }

 private:
  // Each shard grows alone, so no step moves more than a small part of the keys.
  static constexpr unsigned kShardShift = 56;

  struct Cell {
    uint64_t hash = 0;
    Item* item = nullptr;
  };
  struct Shard {
    std::vector<Cell> cells;  // A power of two.
    size_t items = 0;
  };

  template <class Matches>
  Item* probe(uint64_t hash, Matches matches) const {
    const std::vector<Cell>& cells = shards_[hash >> kShardShift].cells;
    for (uint64_t at = hash; !cells.empty(); ++at) {
      const Cell& cell = cells[at & (cells.size() - 1)];
      if (cell.item == nullptr) break;
      if (cell.hash == hash && matches(*cell.item)) return cell.item;
    }
    return nullptr;
  }

  static void place(std::vector<Cell>& cells, const Cell& cell) {
    uint64_t at = cell.hash;
    while (cells[at & (cells.size() - 1)].item != nullptr) ++at;
    cells[at & (cells.size() - 1)] = cell;
  }

  const store::SipKey secret_;
  std::array<Shard, size_t{1} << (64 - kShardShift)> shards_;
};

}  // namespace stampede::abd
