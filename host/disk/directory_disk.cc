#include "host/disk/directory_disk.h"

#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include "host/disk/directory.h"
#include "host/disk/worker.h"

namespace stampede {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMaxOutstanding = 16;
constexpr std::array kOpNames = {"list", "read", "write", "sync", "remove"};

struct Job {
  DiskRequest request;  // Its data is in `buffer`.
  AlignedBuffer buffer;
  Clock::time_point submitted;
  ByteView result;
  DiskError error = DiskError::kNone;
  std::string failure;
};

const std::string& made(const std::string& path) {
  const int result = mkdir(path.c_str(), 0700);
  if (result < 0 && errno != EEXIST) or_throw(result, "cannot make the data directory " + path);
  if (result == 0)
    or_throw(fsync(Directory(path + "/..").fd()), "cannot sync the parent of " + path);
  return path;
}

void lock_directory(const Directory& directory, const std::string& path) {
  // A process that was just killed holds the lock until its last write has ended.
  const auto deadline = Clock::now() + std::chrono::seconds(1);
  while (flock(directory.fd(), LOCK_EX | LOCK_NB) < 0) {
    if (errno != EWOULDBLOCK) or_throw(-1, "cannot lock the data directory " + path);
    if (Clock::now() > deadline) {
      throw std::runtime_error("another process is using the data directory " + path);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

// A sync wakes its thread three times for a few microseconds each. On a busy core, each would wait
// out the running thread's time slice, unless its own is shorter. Linux grants that from 6.12 on,
// without privileges.
void ask_for_short_time_slices() {
  struct {  // sched_setattr(2), which older C libraries do not declare.
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
  } attributes{};
  attributes.size = sizeof attributes;
  attributes.policy = SCHED_OTHER;
  attributes.nice = getpriority(PRIO_PROCESS, 0);
  attributes.runtime_ns = 100'000;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

DiskError classify(int error) {
  if (error == ENOENT) return DiskError::kMissing;
  const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  return full ? DiskError::kFull : DiskError::kFailed;
}

}  // namespace

struct DirectoryDisk::Parts {
  explicit Parts(const std::string& path)
      : directory(made(path)),
        signal(or_throw(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot make an eventfd")) {
    lock_directory(directory, path);
    syncs.post(ask_for_short_time_slices);
  }

  void perform(Job& job);
  void run(Job& job);
  void count(const Job& job);
  void raise_signal() {
    ++signals;
    eventfd_write(signal.get(), 1);
  }

  Directory directory;
  std::array<Job, kMaxOutstanding> jobs;

  // The workers' side. `signals` is never less than the count in `signal`.
  std::mutex mutex;
  std::vector<Job*> finished;
  std::atomic<uint64_t> signals{0};
  Descriptor signal;

  // The caller's side.
  std::vector<Job*> idle;
  std::deque<Job*> undelivered;
  Statistics statistics;
  std::optional<FileId> bulk_file;  // The last to get a write without a sync.

  // The log's syncs never queue behind a snapshot or a removal. Last, so that they stop first.
  Worker syncs;
  Worker bulk;
};

void DirectoryDisk::Parts::perform(Job& job) {
  const DiskRequest& request = job.request;
  switch (request.op) {
    case DiskOp::kList: {
      const Bytes listing = encode_listing(directory.list());
      std::copy(listing.begin(), listing.end(), job.buffer.reserve(listing.size()));
      job.result = {job.buffer.data(), listing.size()};
      return;
    }
    case DiskOp::kRead:
      job.result = directory.open(request.file, File::Mode::kExisting)
                       ->read(request.offset, request.size, job.buffer);
      return;
    case DiskOp::kWrite:
      return directory.open(request.file, File::Mode::kCreate)->write(request.offset, request.data);
    case DiskOp::kSync:
      return directory.open(request.file, File::Mode::kCreate)->sync(request.offset, request.data);
    case DiskOp::kRemove:
      return directory.remove(request.file);
  }
}

void DirectoryDisk::Parts::run(Job& job) {
  job.result = {};
  job.error = DiskError::kNone;
  try {
    perform(job);
  } catch (const std::system_error& error) {
    job.error = classify(error.code().value());
    job.failure = std::string(kOpNames.at(raw(job.request.op))) + " " + error.what();
  }
  {
    const std::lock_guard guard(mutex);
    finished.push_back(&job);
  }
  raise_signal();
}

void DirectoryDisk::Parts::count(const Job& job) {
  if (job.error != DiskError::kNone) {
    ++statistics.failures;
    statistics.last_failure = job.failure;
    return;
  }
  statistics.bytes_read += job.result.size();
  statistics.bytes_written += job.request.data.size();
  if (job.request.op == DiskOp::kSync) {
    ++statistics.syncs;
    const uint64_t took_us = (Clock::now() - job.submitted) / std::chrono::microseconds(1);
    statistics.sync_us += took_us;
    const auto* bound = std::lower_bound(kSyncBoundsUs.begin(), kSyncBoundsUs.end(), took_us);
    ++statistics.sync_counts[bound - kSyncBoundsUs.begin()];
  }
}

DirectoryDisk::DirectoryDisk(const std::string& directory)
    : parts_(std::make_unique<Parts>(directory)) {
  for (Job& job : parts_->jobs) parts_->idle.push_back(&job);
}

DirectoryDisk::~DirectoryDisk() = default;

bool DirectoryDisk::submit(const DiskRequest& request) {
  STAMPEDE_CHECK(request.data.size() <= kMaxDiskTransferBytes);
  STAMPEDE_CHECK(request.size <= kMaxDiskTransferBytes);
  Parts& parts = *parts_;
  if (parts.idle.empty()) return false;
  Job& job = *parts.idle.back();
  parts.idle.pop_back();

  job.request = request;
  job.request.data = {job.buffer.reserve(request.data.size()), request.data.size()};
  std::copy(request.data.begin(), request.data.end(), job.buffer.data());
  job.submitted = Clock::now();

  if (request.op == DiskOp::kWrite) parts.bulk_file = request.file;
  const bool urgent = request.op == DiskOp::kSync && parts.bulk_file != request.file;
  (urgent ? parts.syncs : parts.bulk).post([&parts, &job] { parts.run(job); });
  return true;
}

int DirectoryDisk::fd() const { return parts_->signal.get(); }

void DirectoryDisk::reap(const std::function<bool(const DiskCompletion&)>& deliver) {
  Parts& parts = *parts_;
  if (eventfd_t seen = 0; parts.signals > 0 && eventfd_read(fd(), &seen) == 0) {
    parts.signals -= seen;
    const std::lock_guard guard(parts.mutex);
    for (Job* job : parts.finished) {
      parts.count(*job);
      parts.undelivered.push_back(job);
    }
    parts.finished.clear();
  }
  for (; !parts.undelivered.empty(); parts.undelivered.pop_front()) {
    Job* job = parts.undelivered.front();
    if (!deliver({job->request.id, job->error, Untrusted(job->result)})) {
      return parts.raise_signal();
    }
    parts.idle.push_back(job);
  }
}

const DirectoryDisk::Statistics& DirectoryDisk::statistics() const { return parts_->statistics; }

}  // namespace stampede
