// Operations that wait to be sent, already packed: each batch is the body of one request.
#pragma once

#include <deque>

#include "host/client/core/client_core.h"

namespace stampede {

struct Batch {
  struct Operation {
    uint64_t tag;
    size_t offset;  // In `body`.
  };

  Access access = Access::kRead;
  Micros deadline = 0;
  bool large = false;  // One operation, bare, that needs an upload.
  Bytes body;
  std::vector<Operation> operations;
  std::optional<Slot> time;   // Under a route with timed writes, once it has one.
  bool may_have_run = false;  // It is to be sent again under that time.

  // Drops the first `count` operations, which is fewer than all.
  void drop_first(size_t count);
};

using BatchPtr = std::unique_ptr<Batch>;

class OperationQueue {
 public:
  explicit OperationQueue(const ClientConfig& config) : config_(config) {}

  Outcome push(uint64_t tag, Access access, ByteView operation, Micros now);
  // For operations that a replica did not get to. They go first.
  void put_back(BatchPtr batch);

  bool empty() const { return small_.empty() && large_.empty(); }
  // Both are null if there is none.
  const Batch* front(bool large) const;
  BatchPtr pop(bool large);

 private:
  Batch& batch_with_room(Access access, size_t size, Micros now);

  const ClientConfig& config_;
  std::deque<BatchPtr> small_;
  std::deque<BatchPtr> large_;
  // The batches still being filled, by Access. Reads travel apart from writes, so that followers
  // need not keep or run them.
  std::array<Batch*, 2> filling_{};
  uint64_t operations_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace stampede
