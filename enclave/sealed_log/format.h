// A sealed file: an envelope in the clear, a frame that holds the header, and frames of records.
// docs/storage.md gives the layout.
//
// Each file has its own key, derived from a fresh salt, and only the enclave that drew the salt
// ever writes to it. A frame's nonce is its offset. So no (key, nonce) pair is used twice, and a
// frame opens only in its own place.
#pragma once

#include "enclave/platform/platform.h"
#include "enclave/shield/keys.h"

namespace stampede::sealed {

constexpr uint32_t kFormatVersion = 1;
constexpr std::array<uint8_t, 8> kMagic = {'S', 'T', 'M', 'P', 'S', 'E', 'A', 'L'};

constexpr size_t kEnvelopeBytes = 36;
// The frame's size, its tag, the flag `whole` and the payload's length.
constexpr size_t kFramePrefixBytes = 4 + kTagBytes + 1 + 4;
constexpr size_t kMaxFrameBytes = kMaxDiskTransferBytes;
// Where the first frame of records starts.
constexpr size_t kHeaderBytes = 134;
// In every version of the format, the envelope and the header's frame lie within these.
constexpr size_t kMaxHeaderBytes = 4096;

constexpr size_t kRecordPrefixBytes = 4;
constexpr size_t kMaxRecordBytes = 32 << 20;

using Salt = std::array<uint8_t, 16>;

struct Envelope {
  std::array<uint8_t, 8> magic = kMagic;
  uint32_t version = kFormatVersion;
  Incarnation incarnation{};
  KeyGeneration generation{};
  Salt salt{};
  STAMPEDE_FIELDS(magic, version, incarnation, generation, salt)
};

enum class FileKind : uint8_t { kSegment = 1, kSnapshot = 2, kBackup = 3 };

// One file of one writer: two clones may use the same id, but never the same salt.
struct FileLink : Ordered<FileLink> {
  FileId id{};  // 0 means none.
  Salt salt{};
  STAMPEDE_FIELDS(id, salt)

  bool exists() const { return id != FileId{}; }
};

// Where a state starts. Without a snapshot, that is the first segment of the chain.
struct Base : Ordered<Base> {
  FileLink snapshot;
  FileId first_segment{};
  STAMPEDE_FIELDS(snapshot, first_segment)
};

struct FileHeader {
  Envelope envelope;
  Key key{};  // Of this file alone. It is never stored.
  FileKind kind{};
  FileId id{};
  // For a segment: it continues the first `previous_bytes` of another.
  FileLink previous;
  uint64_t previous_bytes = 0;
  Base base;  // Of every state that ends in this segment.
  STAMPEDE_FIELDS(kind, id, previous, previous_bytes, base)

  FileLink link() const { return {{}, id, envelope.salt}; }
};

FileHeader new_file_header(FileKind kind, FileId id, Incarnation incarnation, const DiskKey& key,
                           Random& random);

inline Key file_key(const Key& disk_key, const Envelope& envelope) {
  return derive_key(disk_key, "file", envelope);
}

struct FramePayload {
  ByteView bytes;
  bool whole = false;  // The frame ends inside neither a record nor a group.
};

// The size that the frame starting at `frame` claims, if a frame can have it. Reads 4 bytes.
std::optional<size_t> frame_size(const uint8_t* frame);

class FileCipher {
 public:
  explicit FileCipher(const FileHeader& header) : aead_(header.key) {}

  // Writes kHeaderBytes.
  void seal_header(const FileHeader& header, uint8_t* out);

  // Both work in place. The payload starts kFramePrefixBytes into the frame.
  void seal(uint64_t offset, uint8_t* frame, size_t size, size_t payload_bytes, bool whole);
  std::optional<FramePayload> open(uint64_t offset, uint8_t* frame, size_t size);

 private:
  Aead aead_;
};

enum class HeaderStatus : uint8_t {
  kValid,
  kForeign,        // Damaged, or not sealed under one of these keys.
  kUnknownFormat,  // Authentic, so its version is no accident.
};

// `start` is the first kMaxHeaderBytes of a file, or all of a shorter one.
HeaderStatus open_header(const std::vector<DiskKey>& keys, Bytes start, FileHeader& header);

}  // namespace stampede::sealed
