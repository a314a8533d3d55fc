#include "host/client/seen_file.h"

#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>

namespace stampede {
namespace {

constexpr uint8_t kSeenVersion = 1;

struct Record {
  uint8_t version = kSeenVersion;
  WriteMark mark;
  STAMPEDE_FIELDS(version, mark)
};

class FileLock {
 public:
  FileLock(const Descriptor& file, const std::string& path) : fd_(file.get()) {
    or_throw(TEMP_FAILURE_RETRY(flock(fd_, LOCK_EX)), "cannot lock " + path);
  }
  FileLock(const FileLock&) = delete;
  ~FileLock() { flock(fd_, LOCK_UN); }

 private:
  const int fd_;
};

}  // namespace

SeenFile::SeenFile(std::string path) : path_(std::move(path)) {
  std::error_code reported_by_open;
  std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), reported_by_open);
  file_ = Descriptor(
      or_throw(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), "cannot open " + path_));
}

WriteMark SeenFile::read() const {
  const FileLock lock(file_, path_);
  return read_locked();
}

void SeenFile::raise(const WriteMark& mark) {
  const FileLock lock(file_, path_);
  if (mark.slot <= read_locked().slot) return;
  const Bytes bytes = encode(Record{kSeenVersion, mark});
  or_throw(pwrite(file_.get(), bytes.data(), bytes.size(), 0), "cannot write " + path_);
}

WriteMark SeenFile::read_locked() const {
  std::array<uint8_t, 64> bytes;
  const size_t size =
      or_throw(pread(file_.get(), bytes.data(), bytes.size(), 0), "cannot read " + path_);
  Record record;
  if (size != 0 && (!decode({bytes.data(), size}, record) || record.version != kSeenVersion)) {
    throw std::runtime_error(path_ + " is damaged, or from a newer client; removing it " +
                             "forgets the newest commit that this client has seen");
  }
  return record.mark;
}

}  // namespace stampede
