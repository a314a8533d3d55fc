#include "host/backup/chunk_reader.h"

#include "enclave/sealed_log/record_splitter.h"

namespace stampede::backup {
namespace {

// Shorter only at the end of the file.
Bytes read_at(const Descriptor& file, uint64_t offset, size_t size) {
  Bytes bytes(size);
  size_t done = 0;
  for (ssize_t count = 1; count > 0 && done < size; done += static_cast<size_t>(count)) {
    const auto from = static_cast<off_t>(offset + done);
    count = or_throw(pread(file.get(), &bytes[done], size - done, from), "cannot read it");
  }
  bytes.resize(done);
  return bytes;
}

sealed::FileHeader read_header(const Descriptor& file, const std::vector<DiskKey>& keys,
                               sealed::FileKind kind) {
  const Bytes start = read_at(file, 0, sealed::kMaxHeaderBytes);
  if (ByteView(start).sub(0, sealed::kMagic.size()) != sealed::kMagic) {
    throw BadFile("it is not a Stampede backup");
  }
  sealed::FileHeader header;
  const sealed::HeaderStatus status = sealed::open_header(keys, start, header);
  if (status == sealed::HeaderStatus::kUnknownFormat) {
    throw BadFile("it has format " + std::to_string(header.envelope.version) +
                  ", and this release reads format " + std::to_string(sealed::kFormatVersion));
  }
  if (status == sealed::HeaderStatus::kForeign || header.kind != kind) {
    throw BadFile("it was made under another root key, or its header is damaged");
  }
  return header;
}

SnapshotHeader decode_first_chunk(ByteView chunk) {
  SnapshotHeader header;
  if (!decode(chunk, header) || header.format != kSnapshotFormat) {
    throw BadFile("its snapshot has a format that this release cannot read");
  }
  return header;
}

}  // namespace

SnapshotHeader read_chunks(const Descriptor& file, const std::vector<DiskKey>& keys,
                           sealed::FileKind kind, const ChunkSink& sink) {
  sealed::FileCipher cipher(read_header(file, keys, kind));
  sealed::RecordSplitter splitter;
  std::optional<SnapshotHeader> snapshot;
  const auto take = [&](ByteView chunk) {
    if (!snapshot) snapshot = decode_first_chunk(chunk);
    sink(chunk);
    return true;
  };

  uint64_t offset = sealed::kHeaderBytes;
  for (bool whole = false; !whole;) {
    const auto read_exactly = [&](size_t size) {
      Bytes bytes = read_at(file, offset, size);
      if (bytes.size() < size) throw BadFile("it is cut short");
      return bytes;
    };
    const auto size = sealed::frame_size(read_exactly(sealed::kFramePrefixBytes).data());
    Bytes frame = read_exactly(size.value_or(0));
    const auto payload = size ? cipher.open(offset, frame.data(), *size) : std::nullopt;
    if (!payload || !splitter.split(*payload, take)) {
      throw BadFile("it is damaged after byte " + std::to_string(offset));
    }
    offset += frame.size();
    whole = payload->whole;
  }
  // A replica's disk may add zeros to a file.
  if (kind == sealed::FileKind::kBackup && !read_at(file, offset, 1).empty()) {
    throw BadFile("it is damaged: more bytes follow its end");
  }
  if (!snapshot) throw BadFile("it holds no snapshot");
  return *snapshot;
}

}  // namespace stampede::backup
