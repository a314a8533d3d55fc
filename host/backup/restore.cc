#include <poll.h>

#include "enclave/sealed_log/sealed_log.h"
#include "host/backup/backup.h"
#include "host/backup/system_random.h"
#include "host/disk/directory_disk.h"

namespace stampede::backup {
namespace {

// A sealed log that starts from nothing, and whose calls can be waited for.
class NewLog final : private RecoverySink {
 public:
  NewLog(const std::string& directory, const DiskKey& key)
      : directory_(directory), disk_(directory), log_({key}, Incarnation{}, disk_, random_, *this) {
    wait_until([this] { return !log_.recovering(); });
  }

  SealedLog* operator->() { return &log_; }

  // Takes at least one step. Nothing is retried, so no step depends on the time.
  void wait_until(const std::function<bool()>& done) {
    for (;;) {
      disk_.reap([this](const DiskCompletion& completion) {
        log_.complete(completion);
        return true;
      });
      const bool idle = log_.step(0) == kNever;
      if (disk_.statistics().failures > 0) fail(disk_.statistics().last_failure);
      if (log_.refusal() != nullptr) fail("it is not empty");
      if (done()) return;
      pollfd completions{disk_.fd(), POLLIN, 0};
      if (idle) poll(&completions, 1, -1);
    }
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error("cannot fill " + directory_ + ": " + cause);
  }

  bool snapshot_chunk(ByteView) override { return false; }
  bool snapshot_end() override { return false; }
  bool record(ByteView) override { return false; }
  void discard() override {}

  std::string directory_;
  SystemRandom random_;
  DirectoryDisk disk_;
  SealedLog log_;
};

}  // namespace

SnapshotHeader seed_directory(const Descriptor& in, const Key& backup_key,
                              const std::string& data_directory, const DiskKey& disk_key) {
  NewLog log(data_directory, disk_key);
  log->begin_snapshot();
  const SnapshotHeader header =
      read_chunks(in, {{{}, backup_key}}, sealed::FileKind::kBackup, [&](ByteView chunk) {
        log->add_snapshot_chunk(chunk);
        log.wait_until([&] { return log->snapshot_has_room(); });
      });
  log->finish_snapshot();
  log.wait_until([&] { return log->snapshot_state() == SealedLog::SnapshotState::kDurable; });
  const Ticket adopted = log->adopt_snapshot(log->cut());
  log->sync(adopted);
  log.wait_until([&] { return log->durable() == adopted; });
  return header;
}

}  // namespace stampede::backup
