// Gathers a view's starting log beside the replica's own, so that it can be installed at once:
// finds the prefix that the two share, or else takes a snapshot, and then fetches the entries.
#pragma once

#include "enclave/protocols/common/snapshot_receiver.h"

namespace stampede {

class CatchUp {
 public:
  // The log of `source` holds `target`. The result is a prefix of that log, and reaches `target`.
  CatchUp(Core& core, const ViewNumber& view, MemberIndex source, const LogPoint& target);

  const ViewNumber& view() const { return view_; }
  MemberIndex source() const { return source_; }
  uint64_t snapshot_bytes() const { return receiver_ ? receiver_->bytes() : 0; }
  // When it began, or when something new last came.
  Micros progress_at() const { return progress_at_; }

  void on_compared(const Compared& compared);
  void on_entry(const Entry& entry);
  void on_too_old(const TooOld& too_old);
  void on_piece(const SnapshotPiece& piece);
  void take_snapshot();

  // The log once it is whole, to be installed before this object goes.
  std::optional<StartingLog> step();

 private:
  enum class Phase : uint8_t { kComparing, kSnapshot, kEntries };

  void compare();
  void receive_snapshot();
  void start_entries(const LogPoint& keep);
  bool fetch_entries();

  Core& core_;
  const ViewNumber view_;
  const MemberIndex source_;
  const LogPoint target_;
  Phase phase_ = Phase::kComparing;
  Micros act_at_ = 0;
  Micros progress_at_ = core_.now();
  std::unique_ptr<SnapshotReceiver> receiver_;
  StartingLog log_;
  Window window_{0, 1};
};

}  // namespace stampede
