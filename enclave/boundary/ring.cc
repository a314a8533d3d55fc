#include "enclave/boundary/ring.h"

namespace stampede {
namespace {

// A writer goes back to the start after a batch that ends past this part of the ring. So ordinary
// traffic stays in the CPU's cache, and only bursts touch the rest.
constexpr size_t kWarmDivisor = 64;

// Atomic, so that the compiler may not read the word a second time.
uint64_t load_word(RingMemory memory, size_t offset) {
  return __atomic_load_n(reinterpret_cast<uint64_t*>(memory.base + offset), __ATOMIC_ACQUIRE);
}

void store_word(RingMemory memory, size_t offset, uint64_t value) {
  __atomic_store_n(reinterpret_cast<uint64_t*>(memory.base + offset), value, __ATOMIC_RELEASE);
}

constexpr size_t record_bytes(size_t payload_bytes) {
  constexpr size_t kMask = RingMemory::kAlignment - 1;
  return RingMemory::kHeaderBytes + ((payload_bytes + kMask) & ~kMask);
}

bool is_position_between(uint64_t position, uint64_t least, uint64_t most) {
  return position % RingMemory::kAlignment == 0 && position - least <= most - least;
}

}  // namespace

bool RingWriter::push(RecordLabel label, ByteView head, ByteView body) {
  const size_t size = head.size() + body.size();
  const size_t needed = record_bytes(size);
  const size_t to_end = memory_.capacity - offset();
  if (needed > to_end && to_end <= room()) wrap();
  if (needed > room()) return false;
  put_header(label, size);
  uint8_t* to = memory_.base + RingMemory::kRecordsOffset + offset() + RingMemory::kHeaderBytes;
  if (!head.empty()) std::memcpy(to, head.data(), head.size());
  if (!body.empty()) std::memcpy(to + head.size(), body.data(), body.size());
  written_ += needed;
  return true;
}

void RingWriter::publish() {
  if (offset() > memory_.capacity / kWarmDivisor && memory_.capacity - offset() <= room()) wrap();
  store_word(memory_, RingMemory::kWrittenOffset, written_);
}

void RingWriter::refresh() {
  const uint64_t read = load_word(memory_, RingMemory::kReadOffset);
  if (is_position_between(read, read_, written_)) {
    read_ = read;
  } else {
    broken_ = true;
  }
}

void RingWriter::put_header(RecordLabel label, size_t size) {
  const size_t at = RingMemory::kRecordsOffset + offset();
  store_word(memory_, at,
             size | static_cast<uint64_t>(label.kind) << 32 | uint64_t{label.detail} << 48);
  store_word(memory_, at + sizeof(uint64_t), label.word);
}

void RingWriter::wrap() {
  put_header({RecordKind::kWrap}, 0);
  written_ += memory_.capacity - offset();
}

void RingReader::refresh() {
  const uint64_t written = load_word(memory_, RingMemory::kWrittenOffset);
  if (is_position_between(written, written_, read_ + memory_.capacity)) {
    written_ = written;
  } else {
    broken_ = true;
  }
}

std::optional<RingRecord> RingReader::peek() {
  while (!broken_ && read_ != written_) {
    const size_t offset = read_ & (memory_.capacity - 1);
    const size_t at = RingMemory::kRecordsOffset + offset;
    const uint64_t header = load_word(memory_, at);
    const RingRecord record{
        {static_cast<RecordKind>(header >> 32), static_cast<uint16_t>(header >> 48),
         load_word(memory_, at + sizeof header)},
        memory_.base + at + RingMemory::kHeaderBytes,
        static_cast<uint32_t>(header)};
    const size_t to_end = memory_.capacity - offset;
    const bool wraps = record.label.kind == RecordKind::kWrap;
    const size_t length = wraps ? to_end : record_bytes(record.size);
    if (length > to_end || length > written_ - read_) {
      broken_ = true;
    } else if (wraps) {
      read_ += length;
    } else {
      return record;
    }
  }
  return std::nullopt;
}

void RingReader::pop(const RingRecord& record) { read_ += record_bytes(record.size); }

void RingReader::publish() { store_word(memory_, RingMemory::kReadOffset, read_); }

}  // namespace stampede
