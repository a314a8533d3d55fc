#include "enclave/boundary/heap_budget.h"

#include <algorithm>

namespace stampede {
namespace {

constexpr uint64_t kMiB = 1 << 20;

// Heap bytes for each byte of a log of the smallest writes, before they commit.
constexpr uint64_t kUndoFactor = 32;
// The keys of one client process, ready for use.
constexpr uint64_t kCachedSessionBytes = 4096;
// Disk transfers, snapshot chunks, one operation and its result.
constexpr uint64_t kBufferBytes = 24 * kMiB;

}  // namespace

std::optional<std::string> fit_to_heap(Provision& provision, uint64_t heap_bytes) {
  const uint64_t sixteenth = heap_bytes / 16;
  const ClusterSettings& cluster = provision.config.cluster;
  Tuning& tuning = provision.config.tuning;

  // A third of the log's share is for the bookkeeping of its entries.
  tuning.pinned_log_bytes = std::min(tuning.pinned_log_bytes, 2 * sixteenth);
  tuning.uncommitted_bytes = std::min(tuning.uncommitted_bytes, 2 * sixteenth / kUndoFactor);

  const auto in_mib = [](uint64_t bytes) { return bytes / kMiB + (bytes % kMiB != 0); };
  const uint64_t rest_bytes = 2 * uint64_t{cluster.max_session_bytes} +
                              uint64_t{tuning.window_slots} * cluster.packet_bytes +
                              tuning.cached_sessions * kCachedSessionBytes + kBufferBytes;
  const uint64_t needed_mib =
      std::max(4 * (in_mib(provision.store.resident_bytes) + in_mib(provision.store.history_bytes)),
               in_mib(rest_bytes * 16 / 3));
  if (needed_mib <= in_mib(heap_bytes)) return std::nullopt;
  return "this cluster's settings need an enclave heap of " + std::to_string(needed_mib) +
         " MiB, and the enclave was signed with " + std::to_string(in_mib(heap_bytes)) + " MiB";
}

}  // namespace stampede
