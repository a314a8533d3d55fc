#include "enclave/sealed_log/format.h"

namespace stampede::sealed {
namespace {

constexpr size_t kTagOffset = 4;
constexpr size_t kSealedOffset = kTagOffset + kTagBytes;

}  // namespace

FileHeader new_file_header(FileKind kind, FileId id, Incarnation incarnation, const DiskKey& key,
                           Random& random) {
  FileHeader header;
  header.envelope.incarnation = incarnation;
  header.envelope.generation = key.generation;
  header.envelope.salt = random.draw<Salt>();
  header.key = file_key(key.key, header.envelope);
  header.kind = kind;
  header.id = id;
  return header;
}

std::optional<size_t> frame_size(const uint8_t* frame) {
  const size_t size = load_be<uint32_t>(frame);
  if (size < kFramePrefixBytes || size > kMaxFrameBytes) return std::nullopt;
  return size;
}

void FileCipher::seal_header(const FileHeader& header, uint8_t* out) {
  const Bytes plain = encode(header.envelope, std::array<uint8_t, kFramePrefixBytes>{}, header);
  STAMPEDE_CHECK(plain.size() == kHeaderBytes);
  std::memcpy(out, plain.data(), kHeaderBytes);
  constexpr size_t kSize = kHeaderBytes - kEnvelopeBytes;
  seal(kEnvelopeBytes, out + kEnvelopeBytes, kSize, kSize - kFramePrefixBytes, true);
}

void FileCipher::seal(uint64_t offset, uint8_t* frame, size_t size, size_t payload_bytes,
                      bool whole) {
  uint8_t* sealed = frame + kSealedOffset;
  store_be(frame, static_cast<uint32_t>(size));
  sealed[0] = whole ? 1 : 0;
  store_be(sealed + 1, static_cast<uint32_t>(payload_bytes));
  aead_.seal(offset, {frame, kTagOffset}, {sealed, size - kSealedOffset}, sealed,
             frame + kTagOffset);
}

std::optional<FramePayload> FileCipher::open(uint64_t offset, uint8_t* frame, size_t size) {
  uint8_t* plain = frame + kSealedOffset;
  const ByteView contents(plain, size - kSealedOffset);
  if (!aead_.open(offset, {frame, kTagOffset}, contents, frame + kTagOffset, plain)) {
    return std::nullopt;
  }
  Reader reader(contents);
  FramePayload payload;
  uint32_t length = 0;
  reader(payload.whole, length);
  payload.bytes = reader.raw(length);
  if (!reader.ok()) return std::nullopt;
  return payload;
}

HeaderStatus open_header(const std::vector<DiskKey>& keys, Bytes start, FileHeader& header) {
  if (start.size() < kEnvelopeBytes + kFramePrefixBytes) return HeaderStatus::kForeign;
  Reader{start}(header.envelope);
  uint8_t* frame = start.data() + kEnvelopeBytes;
  const std::optional<size_t> size = frame_size(frame);
  if (header.envelope.magic != kMagic || !size || *size > start.size() - kEnvelopeBytes) {
    return HeaderStatus::kForeign;
  }
  const auto key = std::find_if(keys.begin(), keys.end(), [&](const DiskKey& each) {
    return each.generation == header.envelope.generation;
  });
  if (key == keys.end()) return HeaderStatus::kForeign;
  header.key = file_key(key->key, header.envelope);
  const auto payload = FileCipher(header).open(kEnvelopeBytes, frame, *size);
  if (!payload) return HeaderStatus::kForeign;
  const bool known = header.envelope.version == kFormatVersion && decode(payload->bytes, header);
  return known ? HeaderStatus::kValid : HeaderStatus::kUnknownFormat;
}

}  // namespace stampede::sealed
