// Finds the newest whole state in the files, and streams it to the sink.
//
// The newest segment names a snapshot and, link by link, the segments that follow it. Replay runs
// along that chain to the first frame that does not open, and the state is that at the last whole
// frame. If the sink was given anything that is no part of that state, it discards all, and the
// next attempt has less to read: each failure rules out a file or the end of one.
#pragma once

#include "enclave/sealed_log/catalog.h"
#include "enclave/sealed_log/frame_reader.h"
#include "enclave/sealed_log/record_splitter.h"
#include "enclave/sealed_log/sealed_log.h"

namespace stampede::sealed {

// The files of a state. The empty state has none.
struct StoredState {
  std::optional<StoredFile> snapshot;
  uint64_t snapshot_bytes = 0;
  std::vector<StoredFile> segments;  // Each with the size of the part that counts.
};

class Recovery {
 public:
  Recovery(DiskPort& port, const std::vector<DiskKey>& keys, RecoverySink& sink)
      : port_(port), sink_(sink), scan_(port, keys) {}

  // Does bounded work. True once the sink holds state().
  bool step();
  const StoredState& state() const { return attempt_.state; }
  const Catalog& catalog() const { return scan_.catalog(); }

  DiskError error() const { return reader_ ? reader_->error() : scan_.error(); }
  const char* refusal() const { return refusal_; }

 private:
  enum class Phase : uint8_t { kScanning, kChoosing, kSnapshot, kSegments, kDone };
  struct Attempt {
    StoredState state;
    RecordSplitter splitter;
    size_t segment = 0;  // The one being read, and how far.
    uint64_t segment_bytes = 0;
    // The last whole frame ends after `whole_bytes` of the last of `whole_segments` segments.
    size_t whole_segments = 0;
    uint64_t whole_bytes = 0;
    bool delivered = false;
    bool delivered_past_whole = false;
  };

  void scan();
  void choose();
  const StoredFile* find(const FileLink& link, FileKind kind) const;
  std::optional<StoredState> trace(const StoredFile& head) const;
  void read(const StoredFile& file);
  void replay();
  bool take_snapshot_frame(const FramePayload& payload, uint64_t end);
  bool take_segment_frame(const FramePayload& payload, uint64_t end);
  void rule_out_snapshot();
  void end_segment();
  void start_over();

  DiskPort& port_;
  RecoverySink& sink_;
  CatalogScan scan_;
  Phase phase_ = Phase::kScanning;
  std::map<FileId, StoredFile> usable_;
  Attempt attempt_;
  std::optional<FrameReader> reader_;
  const char* refusal_ = nullptr;
};

}  // namespace stampede::sealed
