// Disk requests as calls that are polled: each finds its completion, and is retried if it fails.
#pragma once

#include <algorithm>

#include "enclave/sealed_log/tuning.h"

namespace stampede::sealed {

class DiskCall;

class DiskPort {
 public:
  DiskPort(Disk& disk, const LogTuning& tuning) : disk_(disk), tuning_(tuning) {}

  // Ignores a completion that nobody waits for.
  void complete(const DiskCompletion& completion);

  void begin_step(Micros now) {
    now_ = now;
    wake_ = kNever;
  }
  Micros now() const { return now_; }
  void wake_by(Micros time) { wake_ = std::min(wake_, time); }
  Micros wake() const { return wake_; }

  // True while a request for `file` is outstanding, even one whose call is gone.
  bool busy_with(FileId file) const;
  const LogTuning& tuning() const { return tuning_; }

 private:
  friend class DiskCall;
  struct Outstanding {
    uint64_t id;
    FileId file;
    DiskCall* call;
  };

  Disk& disk_;
  LogTuning tuning_;
  std::vector<Outstanding> outstanding_;
  uint64_t last_id_ = 0;
  Micros now_ = 0;
  Micros wake_ = kNever;
};

// One request at a time.
class DiskCall {
 public:
  explicit DiskCall(DiskPort& port) : port_(port) {}
  DiskCall(const DiskCall&) = delete;
  DiskCall& operator=(const DiskCall&) = delete;
  ~DiskCall();

  // Submits the request if that is due, and returns succeeded(). Repeat it with the same arguments
  // until then. A missing file reads as an empty one.
  bool read(FileId file, uint64_t offset, uint64_t size);
  bool run(DiskOp op, FileId file = {}, uint64_t offset = 0, ByteView data = {});

  bool succeeded() const { return state_ == State::kSucceeded; }
  bool failed() const { return state_ == State::kFailed; }  // And not polled since.
  // After a success: takes what was read, and readies the call for another request.
  Bytes finish();
  // Of the latest attempt that has ended.
  DiskError error() const { return error_; }

 private:
  friend class DiskPort;
  enum class State : uint8_t { kDue, kRunning, kFailed, kSucceeded };

  bool poll(DiskRequest request);
  void complete(const DiskCompletion& completion);

  DiskPort& port_;
  State state_ = State::kDue;
  DiskError error_ = DiskError::kNone;
  Micros due_ = 0;
  bool reading_ = false;
  size_t max_result_bytes_ = 0;
  Bytes result_;
};

}  // namespace stampede::sealed
