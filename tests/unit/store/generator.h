// Random operations on a few short keys.
#pragma once

#include "tests/unit/store/fixture.h"

namespace stampede::test {

class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(seed) {}

  uint32_t below(uint64_t bound) { return static_cast<uint32_t>(random_() % bound); }
  bool one_in(uint64_t odds) { return below(odds) == 0; }

 private:
  std::mt19937_64 random_;
};

class Generator {
 public:
  explicit Generator(Dice& dice) : dice_(dice), key_length_(1 + dice.below(3)) {}

  // It borrows from the generator until the next call.
  kv::Operation next(const StoreUsage& usage) {
    strings_.clear();
    usage_ = usage;
    switch (dice_.below(40)) {
      case 0:
        return kv::Compact{revision()};
      case 1:
      case 2:
      case 3:
        return kv::LeaseGrant{dice_.below(5), lease()};
      case 4:
        return kv::LeaseRevoke{lease()};
      case 5:
      case 6:
        return kv::LeaseRenew{lease()};
      case 7:
      case 8:
      case 9:
        return kv::Events{key(),           end(2),          revision(),     dice_.below(3),
                          dice_.one_in(2), dice_.one_in(5), dice_.one_in(5)};
      default:
        return operation(0);
    }
  }

  kv::LeaseId lease() { return leases[dice_.below(leases.size())]; }
  ByteView key() {
    std::string& key = strings_.emplace_back();
    for (uint32_t i = dice_.below(key_length_) + 1; i > 0; --i) key += "\0ab\xff"[dice_.below(4)];
    return view(key);
  }

  std::vector<kv::LeaseId> leases{1, 2, 3};  // Those that operations name.

 private:
  kv::Operation operation(int depth) {
    const uint32_t kind = dice_.below(depth < 3 ? 12 : 9);
    if (kind < 5) {
      const bool ignore_value = dice_.one_in(10);
      const bool ignore_lease = dice_.one_in(10);
      return kv::Put{key(),
                     ignore_value ? ByteView() : value(),
                     dice_.one_in(3),
                     ignore_value,
                     !ignore_lease && dice_.one_in(3) ? lease() : 0,
                     ignore_lease};
    }
    if (kind < 8) return range();
    if (kind < 9) return kv::DeleteRange{key(), end(4), dice_.one_in(2)};
    kv::Txn txn;
    for (uint32_t i = dice_.below(3); i > 0; --i) {
      txn.compares.push_back({key(), kv::CompareTarget(dice_.below(5)),
                              kv::Relation(dice_.below(4)),
                              dice_.one_in(2) ? dice_.below(3) : revision(), value(), end(4)});
    }
    for (uint32_t i = dice_.below(5); i > 0; --i) txn.success.push_back(operation(depth + 1));
    for (uint32_t i = dice_.below(4); i > 0; --i) txn.failure.push_back(operation(depth + 1));
    return txn;
  }

  kv::Range range() {
    kv::Range range{key(), dice_.one_in(4) ? ByteView() : end(1)};
    if (dice_.one_in(2)) range.limit = int64_t{dice_.below(6)} - 1;
    if (dice_.one_in(3)) range.revision = revision();
    range.keys_only = dice_.one_in(4);
    range.count_only = dice_.one_in(10);
    if (dice_.one_in(2)) range.order = kv::SortOrder(dice_.below(3));
    if (dice_.one_in(2)) range.target = kv::SortTarget(dice_.below(5));
    for (kv::Revision* bound :
         {&range.min_mod, &range.max_mod, &range.min_create, &range.max_create}) {
      if (dice_.one_in(10)) *bound = revision();
    }
    return range;
  }

  ByteView end(uint32_t odds) { return dice_.one_in(odds) ? key() : ByteView(); }
  ByteView value() {
    const size_t size = dice_.one_in(8) ? 3000 * dice_.below(3) + dice_.below(40) : dice_.below(3);
    return view(strings_.emplace_back(size, static_cast<char>('p' + dice_.below(3))));
  }
  // From just before the history to just after it.
  kv::Revision revision() {
    return usage_.compacted - 1 + dice_.below(usage_.revision - usage_.compacted + 3);
  }

  Dice& dice_;
  const uint32_t key_length_;
  StoreUsage usage_;
  std::deque<std::string> strings_;
};

}  // namespace stampede::test
