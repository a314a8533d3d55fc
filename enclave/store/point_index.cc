#include "enclave/store/point_index.h"

namespace stampede::store {
namespace {

constexpr size_t kMinCells = 4;

}  // namespace

template <class Matches>
Entry* PointIndex::probe(uint32_t hash, const Matches& matches) const {
  const Table& table = tables_[table_of(hash)];
  if (table.used == 0) return nullptr;
  const size_t mask = table.cells.size() - 1;
  for (size_t i = hash & mask;; i = (i + 1) & mask) {
    const Cell cell = table.cells[i];
    if (cell.entry == nullptr || (cell.hash == hash && matches(*cell.entry))) return cell.entry;
  }
}

Entry* PointIndex::guess(uint32_t hash) const {
  return probe(hash, [](const Entry& /*entry*/) { return true; });
}

Entry* PointIndex::find(ByteView key, uint32_t hash) const {
  return probe(hash, [key](const Entry& entry) { return entry.key() == key; });
}

void PointIndex::insert(Entry* entry) {
  Table& table = tables_[table_of(entry->hash())];
  if (++table.used * 4 > table.cells.size() * 3) {
    table.resize(std::max(kMinCells, table.cells.size() * 2));
  }
  table.place({entry, entry->hash()});
}

void PointIndex::erase(const Entry* entry) {
  Table& table = tables_[table_of(entry->hash())];
  std::vector<Cell>& cells = table.cells;
  const size_t mask = cells.size() - 1;
  size_t hole = entry->hash() & mask;
  while (cells[hole].entry != entry) hole = (hole + 1) & mask;
  // Pull back each later cell of the run whose probe passes through the hole.
  for (size_t i = (hole + 1) & mask; cells[i].entry != nullptr; i = (i + 1) & mask) {
    if (((i - cells[i].hash) & mask) >= ((i - hole) & mask)) {
      cells[hole] = cells[i];
      hole = i;
    }
  }
  cells[hole] = {};
  if (--table.used * 16 < cells.size() * 3 && cells.size() > kMinCells) {
    table.resize(cells.size() / 2);
  }
}

void PointIndex::Table::place(Cell cell) {
  const size_t mask = cells.size() - 1;
  size_t i = cell.hash & mask;
  while (cells[i].entry != nullptr) i = (i + 1) & mask;
  cells[i] = cell;
}

void PointIndex::Table::resize(size_t size) {
  std::vector<Cell> old(size);
  old.swap(cells);
  for (const Cell& cell : old) {
    if (cell.entry != nullptr) place(cell);
  }
}

}  // namespace stampede::store
