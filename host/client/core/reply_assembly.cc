#include "host/client/core/reply_assembly.h"

namespace stampede {

ReplyAssembly::ReplyAssembly(const ReplyPiece& first)
    : view(first.view),
      slot(first.slot),
      bytes_(first.total_bytes),
      expected_(std::min(first.total_bytes, kReplyBurstBytes)) {}

bool ReplyAssembly::add(const ReplyPiece& piece) {
  size_t from = piece.offset;
  size_t to = from + piece.bytes.size();
  if (piece.total_bytes != bytes_.size() || to > bytes_.size()) return false;
  const bool new_head = piece.head && !head_;
  if (new_head) head_ = piece.head;
  if (from == to) return new_head;
  std::memcpy(bytes_.data() + from, piece.bytes.data(), to - from);

  const size_t before = received_;
  auto first = std::find_if(have_.begin(), have_.end(),
                            [&](const auto& range) { return range.second >= from; });
  auto last = first;
  for (; last != have_.end() && last->first <= to; ++last) {
    from = std::min(from, last->first);
    to = std::max(to, last->second);
    received_ -= last->second - last->first;
  }
  have_.insert(have_.erase(first, last), {from, to});
  received_ += to - from;
  return new_head || received_ > before;
}

Ranges ReplyAssembly::missing() const {
  Ranges ranges;
  size_t from = 0;
  const auto add_until = [&](size_t to) {
    if (from < to && ranges.size() < kMaxRanges) {
      ranges.push_back({from, static_cast<uint32_t>(to - from)});
    }
  };
  for (const auto& [start, end] : have_) {
    add_until(start);
    from = end;
  }
  add_until(expected_);
  return ranges;
}

Range ReplyAssembly::ask_for_more() {
  const size_t count = std::min<size_t>(bytes_.size() - expected_, kReplyFetchBytes / 2);
  expected_ += count;
  return {expected_ - count, static_cast<uint32_t>(count)};
}

}  // namespace stampede
