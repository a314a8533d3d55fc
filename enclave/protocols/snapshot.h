// A service as a sequence of chunks, and back. snapshot_header.h gives their order.
#pragma once

#include <deque>

#include "enclave/protocols/service.h"
#include "enclave/protocols/snapshot_header.h"

namespace stampede {

// A state machine that does not follow the log is each replica's own, and is not sent to peers.
enum class WithMachine : bool { kNo, kYes };

class SnapshotSource {
 public:
  // `service` has executed the log up to `point`, and all of that is committed.
  SnapshotSource(std::shared_ptr<Service> service, const LogPoint& point,
                 const WriteMark& last_write, size_t chunk_bytes,
                 WithMachine with = WithMachine::kYes);

  const SnapshotHeader& header() const { return header_; }

  // Replaces `chunk` with the next one. False once none is left, or if the state machine has
  // failed.
  bool next(Bytes& chunk);
  bool failed() const { return service_->machine().fault() != nullptr; }

 private:
  std::shared_ptr<Service> service_;
  const size_t chunk_bytes_;
  SnapshotHeader header_;
  std::deque<Bytes> leading_chunks_;
  std::unique_ptr<SnapshotReader> reader_;
};

class SnapshotLoader {
 public:
  // `service` is new, and so is its machine if the snapshot has one.
  explicit SnapshotLoader(std::shared_ptr<Service> service, WithMachine with = WithMachine::kYes)
      : service_(std::move(service)), with_(with) {}

  // Both are false if the chunks make no sense.
  bool add(ByteView chunk);
  bool finish();

  const SnapshotHeader& header() const { return header_; }
  const std::shared_ptr<Service>& service() const { return service_; }

 private:
  std::shared_ptr<Service> service_;
  WithMachine with_;
  SnapshotHeader header_;
  uint64_t chunks_ = 0;
};

}  // namespace stampede
