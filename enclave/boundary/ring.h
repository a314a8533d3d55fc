// A queue of records in host memory, with one writer and one reader.
//
// Either end may be the enclave, and then the other end and the memory are hostile. So each end
// keeps its own position privately and only publishes it, reads each of the other's words once,
// and checks it before use. Whatever the memory holds, no access leaves it. A position or length
// that cannot be right breaks that end for good.
#pragma once

#include <optional>

#include "enclave/wire/bytes.h"

namespace stampede {

enum class RecordKind : uint16_t {
  kWrap,            // The ring's own: the next record is at the start.
  kTick,            // word: the time.
  kPacket,          // word: the Peer, on the way out.
  kDiskRequest,     // payload: an encoded DiskRequest.
  kDiskCompletion,  // word: the request's id. detail: the DiskError.
};

struct RecordLabel {
  RecordKind kind = RecordKind::kWrap;
  uint16_t detail = 0;
  uint64_t word = 0;
};

struct RingRecord {
  RecordLabel label;
  const uint8_t* data = nullptr;  // In the ring.
  size_t size = 0;

  Untrusted payload() const { return {data, size}; }
};

// A ring's memory: the two positions, each on a cache line of its own, and then the records. A
// position counts bytes since the start, and never wraps. A record is two native 64-bit words,
// size | kind << 32 | detail << 48 and `word`, and then its payload, padded to kAlignment.
struct RingMemory {
  static constexpr size_t kWrittenOffset = 0;
  static constexpr size_t kReadOffset = 64;
  static constexpr size_t kRecordsOffset = 128;
  static constexpr size_t kAlignment = 16;
  static constexpr size_t kHeaderBytes = 16;

  static constexpr size_t bytes_for(size_t capacity) { return kRecordsOffset + capacity; }

  uint8_t* base = nullptr;  // Aligned to kAlignment, and zeroed at first.
  size_t capacity = 0;      // A power of two, from 2 * kAlignment to 2^31.
};

class RingWriter {
 public:
  explicit RingWriter(RingMemory memory) : memory_(memory) {}

  // Adds a record whose payload is `head` followed by `body`. False if there is no room.
  bool push(RecordLabel label, ByteView head = {}, ByteView body = {});
  // Shows the reader what was pushed.
  void publish();
  // Learns how much room the reader has made.
  void refresh();

  size_t room() const { return broken_ ? 0 : memory_.capacity - (written_ - read_); }
  bool broken() const { return broken_; }

 private:
  size_t offset() const { return written_ & (memory_.capacity - 1); }
  void put_header(RecordLabel label, size_t size);
  void wrap();

  const RingMemory memory_;
  uint64_t written_ = 0;
  uint64_t read_ = 0;  // From written_ - capacity to written_.
  bool broken_ = false;
};

class RingReader {
 public:
  explicit RingReader(RingMemory memory) : memory_(memory) {}

  // Learns what the writer has published.
  void refresh();
  // The oldest record that refresh() has shown. It stays there until pop().
  std::optional<RingRecord> peek();
  void pop(const RingRecord& record);
  // Gives the writer the room of the records that were popped.
  void publish();

  bool broken() const { return broken_; }

 private:
  const RingMemory memory_;
  uint64_t read_ = 0;
  uint64_t written_ = 0;  // From read_ to read_ + capacity.
  bool broken_ = false;
};

}  // namespace stampede
