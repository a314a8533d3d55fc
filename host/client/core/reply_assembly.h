// The leader's reply to one request from one slot, put together from its pieces.
#pragma once

#include "enclave/wire/client_messages.h"
#include "enclave/wire/limits.h"

namespace stampede {

class ReplyAssembly {
 public:
  // Far above what a state machine's bounded results add up to.
  static constexpr uint32_t kMaxBytes = 64 << 20;

  explicit ReplyAssembly(const ReplyPiece& first);

  const ViewNumber view;
  const Slot slot;

  bool matches(const ReplyPiece& piece) const { return piece.view == view && piece.slot == slot; }
  // True if the piece brought something new.
  bool add(const ReplyPiece& piece);

  const std::optional<ReplyHead>& head() const { return head_; }
  bool complete() const { return head_ && received_ == bytes_.size(); }
  ByteView bytes() const { return bytes_; }

  // Bytes that were sent unasked or asked for, and have not come.
  size_t outstanding() const { return expected_ - std::min(expected_, received_); }
  Ranges missing() const;
  // Whether there are bytes that nobody has asked for, and few enough under way to ask for more.
  bool wants_more() const {
    return expected_ < bytes_.size() && outstanding() <= kReplyFetchBytes / 2;
  }
  Range ask_for_more();

 private:
  std::optional<ReplyHead> head_;
  Bytes bytes_;
  std::vector<std::pair<size_t, size_t>> have_;  // Rising, and apart from each other.
  size_t received_ = 0;
  size_t expected_;
};

}  // namespace stampede
