#include "enclave/protocols/common/snapshot_sender.h"

namespace stampede {
namespace {

constexpr size_t kSnapshotPieceOverhead = 35;

}  // namespace

SnapshotSender::SnapshotSender(Core& core)
    : core_(core),
      source_(core.take_snapshot(core.in_transfers)),
      slot_(source_->header().point.slot),
      piece_bytes_(core.config.cluster.packet_bytes - kHeaderBytes - kSnapshotPieceOverhead) {}

void SnapshotSender::produce(uint64_t through_byte) {
  while (source_ && dropped_bytes_ + stream_.size() < through_byte) {
    if (source_->next(chunk_)) {
      Writer{stream_}(static_cast<uint32_t>(chunk_.size()), Rest{chunk_});
    } else if (source_->failed()) {
      return;
    } else {
      Writer{stream_}(uint32_t{0});
      source_.reset();
    }
  }
}

void SnapshotSender::send(MemberIndex to, const SnapshotPull& pull) {
  const uint64_t made_pieces = (dropped_bytes_ + stream_.size()) / piece_bytes_;
  const uint64_t done = std::min(pull.done_through, made_pieces);
  // Dropping only once half is done with moves each byte about once.
  if (done * piece_bytes_ > dropped_bytes_ + stream_.size() / 2) {
    stream_.erase(stream_.begin(),
                  stream_.begin() + static_cast<ptrdiff_t>(done * piece_bytes_ - dropped_bytes_));
    dropped_bytes_ = done * piece_bytes_;
  }
  for_each_position(pull.pieces, kWorkPerStep, [&](uint64_t index) {
    if (index == 0 || index > done + kSnapshotWindowPieces) return;
    const uint64_t start = (index - 1) * piece_bytes_;
    produce(start + piece_bytes_);
    if ((source_ && source_->failed()) || start < dropped_bytes_ ||
        start >= dropped_bytes_ + stream_.size()) {
      return;
    }
    core_.send(to, SnapshotPiece{pull.view, pull.transfer, index,
                                 ByteView(stream_).sub(start - dropped_bytes_, piece_bytes_)});
  });
}

}  // namespace stampede
