#include "host/disk/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <cinttypes>

namespace stampede {
namespace {

constexpr size_t kMaxOpenFiles = 16;

}  // namespace

std::string file_name(FileId id) {
  std::array<char, 32> name{};
  std::snprintf(name.data(), name.size(), "%016" PRIx64 ".sealed", raw(id));
  return name.data();
}

Directory::Directory(const std::string& path)
    : fd_(or_throw(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                   "cannot open the data directory " + path)) {}

std::map<FileId, uint64_t> Directory::list() const {
  const char* const what = "the data directory";
  const int fd = or_throw(openat(fd_.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC), what);
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(fdopendir(fd), closedir);
  if (stream == nullptr) throw std::bad_alloc();
  std::map<FileId, uint64_t> files;
  for (;;) {
    errno = 0;
    const dirent* entry = readdir(stream.get());
    if (entry == nullptr) break;
    const FileId id{std::strtoull(entry->d_name, nullptr, 16)};
    if (file_name(id) != entry->d_name) continue;
    struct stat status{};
    const int result = fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW);
    if (result < 0 && errno == ENOENT) continue;
    or_throw(result, entry->d_name);
    if (S_ISREG(status.st_mode)) files[id] = static_cast<uint64_t>(status.st_size);
  }
  if (errno != 0) throw std::system_error(errno, std::generic_category(), what);
  return files;
}

std::shared_ptr<File> Directory::open(FileId id, File::Mode mode) {
  const std::lock_guard lock(mutex_);
  if (const auto found = open_files_.find(id); found != open_files_.end()) return found->second;
  // The files in use are the newest. One that is being used now must keep its one File.
  for (auto old = open_files_.begin();
       open_files_.size() >= kMaxOpenFiles && old != open_files_.end();) {
    old = old->second.use_count() == 1 ? open_files_.erase(old) : std::next(old);
  }
  auto file = std::make_shared<File>(fd_.get(), file_name(id), mode);
  open_files_[id] = file;
  return file;
}

void Directory::remove(FileId id) {
  {
    const std::lock_guard lock(mutex_);
    open_files_.erase(id);
  }
  const std::string name = file_name(id);
  const int result = unlinkat(fd_.get(), name.c_str(), 0);
  if (result < 0 && errno != ENOENT) or_throw(result, name);
}

Bytes encode_listing(const std::map<FileId, uint64_t>& files) {
  Bytes listing;
  for (const auto& [id, size] : files) Writer{listing}(id, size);
  // Part of a listing would pass for a disk that has lost files.
  if (listing.size() > kMaxDiskTransferBytes) {
    throw std::system_error(EOVERFLOW, std::generic_category(), "too many data files");
  }
  return listing;
}

}  // namespace stampede
