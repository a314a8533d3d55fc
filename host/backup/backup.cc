#include "host/backup/backup.h"

#include <fcntl.h>

#include "enclave/sealed_log/frame_writer.h"
#include "host/backup/system_random.h"
#include "host/disk/directory.h"

namespace stampede::backup {
namespace {

constexpr const char* kWriteFailure = "cannot write the backup";

void write_frames(sealed::FrameWriter& frames, const Descriptor& out) {
  for (; !frames.empty(); frames.pop()) {
    auto offset = static_cast<off_t>(frames.front().offset);
    for (ByteView rest = frames.front().bytes; !rest.empty();) {
      const ssize_t count =
          or_throw(pwrite(out.get(), rest.data(), rest.size(), offset), kWriteFailure);
      rest = rest.sub(static_cast<size_t>(count));
      offset += count;
    }
  }
}

SnapshotHeader reseal(const Descriptor& in, const std::vector<DiskKey>& disk_keys,
                      const Descriptor& out, const Key& backup_key) {
  or_throw(ftruncate(out.get(), 0), kWriteFailure);
  SystemRandom random;
  sealed::FrameWriter frames(LogTuning{});
  frames.start_file(
      sealed::new_file_header(sealed::FileKind::kBackup, {}, {}, {{}, backup_key}, random));
  frames.begin_group();
  const SnapshotHeader header =
      read_chunks(in, disk_keys, sealed::FileKind::kSnapshot, [&](ByteView chunk) {
        frames.append(chunk);
        write_frames(frames, out);
      });
  frames.end_group();
  frames.seal_frame();
  write_frames(frames, out);
  or_throw(fsync(out.get()), kWriteFailure);
  return header;
}

}  // namespace

SnapshotHeader export_snapshot(const std::string& data_directory,
                               const std::vector<DiskKey>& disk_keys, const Descriptor& out,
                               const Key& backup_key) {
  const Directory directory(data_directory);
  const std::map<FileId, uint64_t> files = directory.list();
  for (auto file = files.rbegin(); file != files.rend(); ++file) {
    const std::string name = file_name(file->first);
    const int fd = openat(directory.fd(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0 && errno == ENOENT) continue;
    try {
      return reseal(Descriptor(or_throw(fd, "cannot open " + name)), disk_keys, out, backup_key);
    } catch (const BadFile&) {
      continue;  // A segment, or a snapshot that is still being written.
    }
  }
  throw std::runtime_error(data_directory + " holds no whole snapshot");
}

}  // namespace stampede::backup
