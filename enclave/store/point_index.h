// Finds an entry by its key. It is many small tables with linear probing, each resized by itself,
// so that no insertion stalls to rehash the whole store.
#pragma once

#include "enclave/store/entry.h"
#include "enclave/store/siphash.h"

namespace stampede::store {

class PointIndex {
 public:
  explicit PointIndex(Random& random) : hash_key_(random.draw<SipKey>()) {}

  uint32_t hash(ByteView key) const { return static_cast<uint32_t>(siphash(hash_key_, key)); }

  // Starts the cache miss that find() would wait for.
  void prefetch(uint32_t hash) const {
    const std::vector<Cell>& cells = tables_[table_of(hash)].cells;
    if (!cells.empty()) __builtin_prefetch(&cells[hash & (cells.size() - 1)]);
  }
  // The entry that find() will most likely give, found without touching it.
  Entry* guess(uint32_t hash) const;
  Entry* find(ByteView key, uint32_t hash) const;
  void insert(Entry* entry);
  void erase(const Entry* entry);

 private:
  static constexpr unsigned kTableBits = 8;

  struct __attribute__((packed)) Cell {
    Entry* entry = nullptr;
    uint32_t hash = 0;
  };
  struct Table {
    std::vector<Cell> cells;  // None, or a power of two with some empty.
    size_t used = 0;

    void place(Cell cell);
    void resize(size_t size);
  };

  template <class Matches>
  Entry* probe(uint32_t hash, const Matches& matches) const;
  static size_t table_of(uint32_t hash) { return hash >> (32 - kTableBits); }

  const SipKey hash_key_;
  std::array<Table, 1 << kTableBits> tables_;
};

}  // namespace stampede::store
