// Backs the C library's heap with huge pages. The simulated enclave's keys, history and log live
// there, and are read all over: with small pages a tenth of a write's cost is address translation.
#pragma once

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace stampede {

class HugeHeap {
 public:
  // The heap must grow in steps that are mostly still untouched when follow() sees them.
  HugeHeap() {
    mallopt(M_TOP_PAD, kStepBytes);
    mallopt(M_TRIM_THRESHOLD, 2 * kStepBytes);
    mallopt(M_MMAP_THRESHOLD, kStepBytes / 2);
  }

  // Makes no system call unless the heap has grown or shrunk.
  void follow() {
    char* const end = static_cast<char*>(sbrk(0));
    if (end == end_) return;
    end_ = end;
    char* const first_page = start_ + -reinterpret_cast<uintptr_t>(start_) % getpagesize();
    if (end > first_page) madvise(first_page, static_cast<size_t>(end - first_page), MADV_HUGEPAGE);
  }

 private:
  static constexpr int kStepBytes = 16 << 20;

  char* const start_ = static_cast<char*>(sbrk(0));
  char* end_ = start_;
};

}  // namespace stampede
