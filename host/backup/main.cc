// The worker behind `stampede backup` and `stampede restore`.
#include <fcntl.h>

#include <cinttypes>
#include <cstdio>

#include "host/backup/backup.h"

namespace stampede::backup {
namespace {

constexpr const char* kUsage =
    "usage: stampede-backup verify FILE | export FILE DATA_DIR | seed FILE DATA_DIR, with the "
    "backup key on standard input, and then the directory's disk keys, each behind its generation";

Key read_key() {
  Key key;
  if (std::fread(key.data(), key.size(), 1, stdin) != 1) throw std::runtime_error(kUsage);
  return key;
}

std::vector<DiskKey> read_disk_keys() {
  std::vector<DiskKey> keys;
  for (Bytes bytes = encode(DiskKey{}); std::fread(bytes.data(), bytes.size(), 1, stdin) == 1;) {
    decode(bytes, keys.emplace_back());
  }
  if (keys.empty()) throw std::runtime_error(kUsage);
  return keys;
}

Descriptor open_backup(const std::string& path, int flags) {
  return Descriptor(or_throw(open(path.c_str(), flags | O_NONBLOCK, 0600), "cannot open it"));
}

SnapshotHeader run(const std::vector<std::string>& arguments) {
  if (arguments.size() == 2 && arguments[0] == "verify") {
    return read_chunks(open_backup(arguments[1], O_RDONLY), {{{}, read_key()}},
                       sealed::FileKind::kBackup, [](ByteView) {});
  }
  if (arguments.size() != 3 || (arguments[0] != "export" && arguments[0] != "seed")) {
    throw std::runtime_error(kUsage);
  }
  const Key backup_key = read_key();
  const std::vector<DiskKey> disk_keys = read_disk_keys();
  if (arguments[0] == "seed") {
    return seed_directory(open_backup(arguments[1], O_RDONLY), backup_key, arguments[2],
                          disk_keys.back());
  }
  return export_snapshot(arguments[2], disk_keys, open_backup(arguments[1], O_WRONLY | O_CREAT),
                         backup_key);
}

}  // namespace
}  // namespace stampede::backup

// Prints the slot and digest of the snapshot's last write.
int main(int argc, char** argv) {
  try {
    const stampede::WriteMark mark = stampede::backup::run({argv + 1, argv + argc}).last_write;
    std::printf("%" PRIu64 " ", raw(mark.slot));
    for (const uint8_t byte : mark.digest) std::printf("%02x", byte);
    std::printf("\n");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
