#include "host/replica/mapped_memory.h"

#include <sys/mman.h>

namespace stampede {
namespace {

constexpr size_t kHugePageBytes = 2 << 20;

uint8_t* map(size_t size) {
  void* region = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return region == MAP_FAILED ? nullptr : static_cast<uint8_t*>(region);
}

}  // namespace

uint8_t* MappedMemory::allocate(size_t size) {
  if (size % kHugePageBytes != 0) return map(size);
  // Only an aligned range can be a huge page: map more, and give back both ends.
  uint8_t* wide = map(size + kHugePageBytes);
  if (wide == nullptr) return nullptr;
  const size_t lead = -reinterpret_cast<uintptr_t>(wide) % kHugePageBytes;
  if (lead != 0) munmap(wide, lead);
  munmap(wide + lead + size, kHugePageBytes - lead);
  madvise(wide + lead, size, MADV_HUGEPAGE);
  return wide + lead;
}

void MappedMemory::release(uint8_t* region, size_t size) { munmap(region, size); }

}  // namespace stampede
