// Slots of one size in host memory. All the bookkeeping is inside the enclave.
//
// Freed slots are reused first. When too many are free, the last values move down into them and
// the emptied regions go back to the host, so the memory held follows the memory in use.
#pragma once

#include <memory>

#include "enclave/platform/platform.h"

namespace stampede::store {

class Slab {
 public:
  // A region's index in the upper half, and a position in that region in the lower.
  using SlotId = uint32_t;

  static constexpr size_t kMinSlotBytes = 32;
  static constexpr size_t kMaxRegionBytes = 2 << 20;

  Slab(HostMemory& host, size_t slot_bytes) : host_(host), slot_bytes_(slot_bytes) {}
  ~Slab();
  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;

  // Writes a new slot's id to `owner`, and again whenever the slot moves. False if the host has no
  // memory to give.
  bool allocate(SlotId& owner);
  // The slot's id is now kept in `owner`.
  void set_owner(SlotId& owner) { owner_of(owner) = &owner; }
  // May move other slots.
  void release(SlotId slot);

  // Start the cache misses of using a slot's bytes, and of set_owner().
  void prefetch_bytes(SlotId slot) const;
  void prefetch_owner(SlotId slot) { __builtin_prefetch(&owner_of(slot), 1); }

  uint8_t* address(SlotId slot) const {
    return regions_[slot >> kPositionBits].base + (slot & kPositionMask) * slot_bytes_;
  }

 private:
  static constexpr unsigned kPositionBits = 16;
  static constexpr SlotId kPositionMask = (1 << kPositionBits) - 1;

  struct Region {
    uint8_t* base;
    size_t bytes;
    size_t capacity;
    std::vector<SlotId*> owners;  // Fills from the front. Only the last region is not full.
  };

  SlotId*& owner_of(SlotId slot) {
    return regions_[slot >> kPositionBits].owners[slot & kPositionMask];
  }
  SlotId last_slot() const;
  bool add_region();
  void drop_last_slot();
  void fill_holes();

  HostMemory& host_;
  const size_t slot_bytes_;
  std::vector<Region> regions_;
  std::vector<SlotId> holes_;
  size_t used_bytes_ = 0;
};

}  // namespace stampede::store
