#include "enclave/store/slab.h"

#include <algorithm>

namespace stampede::store {
namespace {

// Regions double from this size, so that a small store stays small.
constexpr size_t kMinRegionBytes = 4 << 10;
constexpr size_t kDoublings = 9;
static_assert(kMinRegionBytes << kDoublings == Slab::kMaxRegionBytes);

constexpr size_t kCacheLineBytes = 64;

}  // namespace

Slab::~Slab() {
  for (const Region& region : regions_) host_.release(region.base, region.bytes);
}

bool Slab::allocate(SlotId& owner) {
  if (holes_.empty()) {
    const bool full = regions_.empty() || regions_.back().owners.size() == regions_.back().capacity;
    if (full && !add_region()) return false;
    regions_.back().owners.push_back(&owner);
    owner = last_slot();
  } else {
    owner = holes_.back();
    holes_.pop_back();
    set_owner(owner);
    // A hole has long left the cache, and the next value will be written to it.
    if (!holes_.empty()) {
      prefetch_owner(holes_.back());
      prefetch_bytes(holes_.back());
    }
  }
  used_bytes_ += slot_bytes_;
  return true;
}

void Slab::release(SlotId slot) {
  used_bytes_ -= slot_bytes_;
  holes_.push_back(slot);
  const size_t allowed = std::clamp(used_bytes_ / 8, kMinRegionBytes, kMaxRegionBytes);
  if ((holes_.size() - 1) * slot_bytes_ > allowed) fill_holes();
}

void Slab::prefetch_bytes(SlotId slot) const {
  const size_t bytes = std::min(slot_bytes_, 8 * kCacheLineBytes);
  for (size_t i = 0; i < bytes; i += kCacheLineBytes) __builtin_prefetch(address(slot) + i);
}

Slab::SlotId Slab::last_slot() const {
  return static_cast<SlotId>((regions_.size() - 1) << kPositionBits |
                             (regions_.back().owners.size() - 1));
}

bool Slab::add_region() {
  static_assert(kMaxRegionBytes / kMinSlotBytes <= kPositionMask + 1);
  if (regions_.size() > kPositionMask) return false;
  size_t bytes = kMinRegionBytes << std::min(regions_.size(), kDoublings);
  const size_t capacity = std::max<size_t>(bytes / slot_bytes_, 1);
  // A whole huge page is worth a small remainder, but not a large one.
  if (slot_bytes_ > bytes / 32) bytes = capacity * slot_bytes_;
  uint8_t* base = host_.allocate(bytes);
  if (base == nullptr) return false;
  regions_.push_back({base, bytes, capacity, {}});
  regions_.back().owners.reserve(capacity);
  return true;
}

void Slab::drop_last_slot() {
  Region& region = regions_.back();
  region.owners.pop_back();
  if (!region.owners.empty()) return;
  host_.release(region.base, region.bytes);
  regions_.pop_back();
}

// Highest hole first, so that the last slot is either that hole or in use.
void Slab::fill_holes() {
  std::sort(holes_.begin(), holes_.end(), std::greater<>());
  for (const SlotId hole : holes_) {
    const SlotId last = last_slot();
    if (hole != last) {
      std::memmove(address(hole), address(last), slot_bytes_);
      SlotId& owner = *owner_of(last);
      owner = hole;
      set_owner(owner);
    }
    drop_last_slot();
  }
  holes_.clear();
}

}  // namespace stampede::store
