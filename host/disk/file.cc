#include "host/disk/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>

namespace stampede {
namespace {

// A sync that overwrites existing blocks changes no metadata, and takes about half the time of one
// that extends the file. Past this size, writing the blocks twice costs more than that saves.
constexpr size_t kMaxSyncBytesWorthZeros = 128 << 10;
constexpr size_t kZeroRunBytes = 64 << 10;
constexpr size_t kMaxZeroRuns = 16;

bool is_aligned(uint64_t value) { return value % kDirectAlignment == 0; }

}  // namespace

File::File(int directory, std::string name, Mode mode)
    : directory_(directory), name_(std::move(name)) {
  const int flags = (mode == Mode::kReadOnly ? O_RDONLY : O_RDWR) | O_CLOEXEC | O_NOFOLLOW;
  const int create = mode == Mode::kCreate ? O_CREAT : 0;
  cached_ = Descriptor(or_throw(openat(directory, name_.c_str(), flags | create, 0600), name_));
  direct_ = Descriptor(openat(directory, name_.c_str(), flags | O_DIRECT));
}

ByteView File::read(uint64_t offset, size_t size, AlignedBuffer& buffer) {
  const size_t skipped = offset % kDirectAlignment;
  const size_t wanted = align_up(skipped + size);
  uint8_t* data = buffer.reserve(wanted);
  const int fd = direct_.get() >= 0 ? direct_.get() : cached_.get();
  size_t done = 0;
  while (done < wanted && is_aligned(done)) {
    const auto from = static_cast<off_t>(offset - skipped + done);
    const ssize_t count = or_throw(pread(fd, data + done, wanted - done, from), name_);
    if (count == 0) break;
    done += static_cast<size_t>(count);
  }
  return ByteView(data, done).sub(std::min(skipped, done), size);
}

void File::write(uint64_t offset, ByteView data) {
  const std::lock_guard lock(writing_);
  write_all(offset, data);
}

void File::sync(uint64_t offset, ByteView data) {
  const std::lock_guard lock(writing_);
  write_all(offset, data);
  if (!data.empty() && data.size() <= kMaxSyncBytesWorthZeros) {
    write_zeros_ahead(offset + data.size());
  }
  const int result = fdatasync(cached_.get());
  const int error = errno;
  // A failed sync, perhaps by an earlier process, leaves pages that look clean but are not on the
  // disk. Nobody may read those.
  if (result < 0 || !name_is_durable_) posix_fadvise(cached_.get(), 0, 0, POSIX_FADV_DONTNEED);
  if (result < 0) throw std::system_error(error, std::generic_category(), name_);
  if (!name_is_durable_) or_throw(fsync(directory_), name_);
  name_is_durable_ = true;
}

void File::write_all(uint64_t offset, ByteView data) {
  while (!data.empty()) {
    const bool direct = direct_.get() >= 0 &&
                        is_aligned(offset | data.size() | reinterpret_cast<uintptr_t>(data.data()));
    const int fd = direct ? direct_.get() : cached_.get();
    const auto count = static_cast<size_t>(
        or_throw(pwrite(fd, data.data(), data.size(), static_cast<off_t>(offset)), name_));
    offset += count;
    data = data.sub(count);
  }
}

// Only an optimisation, so it may fail. A small file gets few zeros.
void File::write_zeros_ahead(uint64_t end) {
  if (end < known_size_ || direct_.get() < 0 || !is_aligned(end)) return;
  struct stat status{};
  if (fstat(direct_.get(), &status) < 0) return;
  known_size_ = static_cast<uint64_t>(status.st_size);
  if (known_size_ != end) return;

  alignas(kDirectAlignment) static std::array<uint8_t, kZeroRunBytes> zeros;
  std::array<iovec, kMaxZeroRuns> runs;
  runs.fill({zeros.data(), zeros.size()});
  const auto count = static_cast<int>(std::clamp<uint64_t>(end / kZeroRunBytes, 1, kMaxZeroRuns));
  const ssize_t written = pwritev(direct_.get(), runs.data(), count, status.st_size);
  if (written > 0) known_size_ += static_cast<uint64_t>(written);
}

}  // namespace stampede
