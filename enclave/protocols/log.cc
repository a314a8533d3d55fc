#include "enclave/protocols/log.h"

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

void Log::append(Bytes record) {
  const Digest digest = chain(items_.back().digest, record);
  append(std::move(record), digest);
}

void Log::append(Bytes record, const Digest& digest) {
  WriteMark last_write = items_.back().last_write;
  if (writes(record)) {
    last_write.slot = end() + 1;
    std::copy_n(digest.begin(), last_write.digest.size(), last_write.digest.begin());
  }
  const uint64_t bytes_through = items_.back().bytes_through + sizeof(Item) + record.size();
  items_.push_back({digest, last_write, bytes_through, std::move(record)});
}

void Log::truncate_after(Slot slot) {
  STAMPEDE_CHECK(has(slot));
  items_.resize(slot - start_ + 1);
}

void Log::forget_first() {
  STAMPEDE_CHECK(start_ < end());
  items_.pop_front();
  items_.front().record = Bytes();
  ++start_;
}

void Log::reset(const LogPoint& start, const WriteMark& last_write) {
  start_ = start.slot;
  items_.assign(1, {start.digest, last_write});
}

}  // namespace stampede
