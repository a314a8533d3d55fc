#include "enclave/protocols/log.h"

#include <utility>

#include "enclave/crypto/sha256.h"

namespace stampede {

bool Log::writes(ByteView record) {
  return record.size() >= kRecordHeadBytes &&
         Request{static_cast<ClientMessage>(record[kCallerBytes])}.writes();
}

ByteView Log::kept_part(ByteView record) {
  return writes(record) ? record : record.sub(0, kRecordHeadBytes);
}

Digest Log::chain(const Digest& before, ByteView record) {
  return sha256(before, kept_part(record));
}

ByteView Log::store(ByteView record) {
  constexpr size_t kBlockBytes = 64 << 10;
  if (blocks_.empty() ||
      blocks_.back().bytes.size() + record.size() > blocks_.back().bytes.capacity()) {
    spare_.clear();
    spare_.reserve(std::max(kBlockBytes, record.size()));
    blocks_.push_back({std::exchange(spare_, {})});
  }
  Block& block = blocks_.back();
  block.last = end() + 1;
  stampede::append(block.bytes, record);
  return ByteView(block.bytes).sub(block.bytes.size() - record.size());
}

void Log::append(ByteView record) { append(record, chain(items_.back().digest, record)); }

void Log::append(ByteView record, const Digest& digest) {
  record = store(kept_part(record));
  WriteMark last_write = items_.back().last_write;
  if (writes(record)) {
    last_write.slot = end() + 1;
    std::copy_n(digest.begin(), last_write.digest.size(), last_write.digest.begin());
  }
  const uint64_t bytes_through = items_.back().bytes_through + sizeof(Item) + record.size();
  items_.push_back({digest, last_write, bytes_through, record});
}

void Log::truncate_after(Slot slot) {
  STAMPEDE_CHECK(has(slot));
  items_.shrink_to(slot - start_ + 1);
  while (blocks_.size() > 1 && blocks_[blocks_.size() - 2].last >= slot) blocks_.pop_back();
  if (!blocks_.empty()) blocks_.back().last = slot;
}

void Log::forget_first() {
  STAMPEDE_CHECK(start_ < end());
  items_.pop_front();
  items_.front().record = {};
  ++start_;
  for (; blocks_.size() > 1 && blocks_.front().last <= start_; blocks_.pop_front()) {
    spare_ = std::move(blocks_.front().bytes);
  }
}

void Log::reset(const LogPoint& start, const WriteMark& last_write) {
  start_ = start.slot;
  items_.shrink_to(1);
  items_.front() = {start.digest, last_write};
  blocks_.clear();
}

}  // namespace stampede
