#include "enclave/sealed_log/disk_port.h"

namespace stampede::sealed {
namespace {

constexpr Micros kBusyRetryUs = 100;

}  // namespace

void DiskPort::complete(const DiskCompletion& completion) {
  const auto found = std::find_if(outstanding_.begin(), outstanding_.end(),
                                  [&](const Outstanding& one) { return one.id == completion.id; });
  if (found == outstanding_.end()) return;
  DiskCall* call = found->call;
  outstanding_.erase(found);
  if (call != nullptr) call->complete(completion);
}

bool DiskPort::busy_with(FileId file) const {
  return std::any_of(outstanding_.begin(), outstanding_.end(),
                     [&](const Outstanding& one) { return one.file == file; });
}

DiskCall::~DiskCall() {
  for (DiskPort::Outstanding& one : port_.outstanding_) {
    if (one.call == this) one.call = nullptr;
  }
}

bool DiskCall::read(FileId file, uint64_t offset, uint64_t size) {
  return poll({0, DiskOp::kRead, file, offset, static_cast<uint32_t>(size), {}});
}

bool DiskCall::run(DiskOp op, FileId file, uint64_t offset, ByteView data) {
  return poll({0, op, file, offset, 0, data});
}

Bytes DiskCall::finish() {
  STAMPEDE_CHECK(succeeded());
  state_ = State::kDue;
  due_ = 0;
  return std::move(result_);
}

bool DiskCall::poll(DiskRequest request) {
  if (state_ == State::kFailed) {
    state_ = State::kDue;
    due_ = port_.now() + port_.tuning().retry_us;
  }
  if (state_ != State::kDue) return succeeded();
  if (port_.now() < due_) {
    port_.wake_by(due_);
    return false;
  }
  request.id = ++port_.last_id_;
  if (!port_.disk_.submit(request)) {
    port_.wake_by(port_.now() + kBusyRetryUs);
    return false;
  }
  port_.outstanding_.push_back({request.id, request.file, this});
  state_ = State::kRunning;
  reading_ = request.op == DiskOp::kRead;
  max_result_bytes_ = request.op == DiskOp::kList ? kMaxDiskTransferBytes : request.size;
  return false;
}

void DiskCall::complete(const DiskCompletion& completion) {
  const bool missing = reading_ && completion.error == DiskError::kMissing;
  if (missing ||
      (completion.error == DiskError::kNone && completion.data.size() <= max_result_bytes_)) {
    result_ = missing ? Bytes{} : completion.data.copy();
    error_ = DiskError::kNone;
    state_ = State::kSucceeded;
  } else {
    error_ = completion.error == DiskError::kFull ? DiskError::kFull : DiskError::kFailed;
    state_ = State::kFailed;
  }
}

}  // namespace stampede::sealed
