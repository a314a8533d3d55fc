#include "sim/disk.h"

#include <algorithm>

namespace stampede::sim {
namespace {

constexpr uint64_t kSectorBytes = 512;

}  // namespace

bool SimulatedDisk::submit(const DiskRequest& request) {
  STAMPEDE_CHECK(request.data.size() <= kMaxDiskTransferBytes);
  STAMPEDE_CHECK(request.size <= kMaxDiskTransferBytes);
  if (chance(behavior.busy)) return false;
  pending_.push_back({request, request.data.copy()});
  pending_.back().request.data = {};
  return true;
}

Micros SimulatedDisk::run(Micros now, const std::function<void(const DiskCompletion&)>& deliver) {
  while (!pending_.empty()) {
    for (Pending& pending : pending_) {
      if (pending.due != kNever) continue;
      const Micros latency =
          behavior.min_latency_us + below(behavior.max_latency_us - behavior.min_latency_us + 1);
      pending.due = now + (chance(behavior.stall) ? 100 * latency : latency);
    }
    const auto first = std::min_element(pending_.begin(), pending_.end(),
                                        [](const auto& a, const auto& b) { return a.due < b.due; });
    if (first->due > now) return first->due;
    const Pending pending = std::move(*first);
    pending_.erase(first);

    Bytes result;
    const DiskError error = perform(pending, result);
    const DiskCompletion completion{pending.request.id, error, Untrusted(result)};
    if (chance(behavior.lie)) {
      tell_lie(completion, result, deliver);
    } else {
      deliver(completion);
    }
  }
  return kNever;
}

DiskError SimulatedDisk::perform(const Pending& pending, Bytes& result) {
  const DiskRequest& request = pending.request;
  const bool fails = chance(behavior.failure);
  switch (request.op) {
    case DiskOp::kList:
      if (fails) break;
      for (const auto& [id, bytes] : files_) Writer{result}(id, uint64_t{bytes.size()});
      return DiskError::kNone;
    case DiskOp::kRead: {
      if (fails) break;
      const auto found = files_.find(request.file);
      if (found == files_.end()) return DiskError::kMissing;
      const ByteView bytes(found->second);
      result = bytes.sub(std::min<uint64_t>(request.offset, bytes.size()), request.size).copy();
      return DiskError::kNone;
    }
    case DiskOp::kWrite:
    case DiskOp::kSync: {
      const DiskError error = write(request.file, request.offset, pending.data);
      if (error != DiskError::kNone) return error;
      if (fails) {
        lose_unsynced_writes(request.file);
        break;
      }
      if (request.op == DiskOp::kSync) sync(request.file);
      return DiskError::kNone;
    }
    case DiskOp::kRemove:
      if (fails) break;
      remove(request.file);
      return DiskError::kNone;
  }
  return DiskError::kFailed;
}

DiskError SimulatedDisk::write(FileId file, uint64_t offset, ByteView data) {
  const uint64_t room = behavior.capacity_bytes - std::min(behavior.capacity_bytes, used_bytes());
  const auto [found, created] = files_.try_emplace(file);
  Bytes& bytes = found->second;
  Unsynced& unsynced = unsynced_[file];
  unsynced.created |= created;
  removed_.erase(file);
  if (data.empty()) return DiskError::kNone;

  // A write that does not fit is done as far as it goes.
  const uint64_t wanted_end = offset + data.size();
  const uint64_t growth = wanted_end - std::min<uint64_t>(wanted_end, bytes.size());
  const uint64_t end = growth <= room ? wanted_end : bytes.size() + room;
  if (end > offset) {
    const uint64_t old_size = bytes.size();
    const ByteView old = ByteView(bytes).sub(std::min(offset, old_size), end - offset);
    unsynced.writes.push_back({offset, end - offset, old_size, old.copy()});
    bytes.resize(std::max(old_size, end));
    std::memcpy(bytes.data() + offset, data.data(), end - offset);
  }
  return end == wanted_end ? DiskError::kNone : DiskError::kFull;
}

void SimulatedDisk::sync(FileId file) {
  ++syncs_;
  if (chance(behavior.faked_sync)) return;
  // As on a real disk, only the sync of a new file has to sync the directory.
  if (unsynced_[file].created) removed_.clear();
  unsynced_.erase(file);
}

void SimulatedDisk::remove(FileId file) {
  if (files_.count(file) == 0) return;
  lose_unsynced_writes(file);
  unsynced_.erase(file);
  removed_.insert(files_.extract(file));
}

void SimulatedDisk::lose_unsynced_writes(FileId file) {
  Bytes& bytes = files_.at(file);
  for (std::vector<Undo>& writes = unsynced_[file].writes; !writes.empty(); writes.pop_back()) {
    Undo& undo = writes.back();
    const double loss = std::array{0.0, 0.3, 1.0}[below(3)];
    undo.old_bytes.resize(undo.size);
    const uint64_t end = std::min<uint64_t>(undo.offset + undo.size, bytes.size());
    for (uint64_t from = undo.offset, to = 0; from < end; from = to) {
      to = std::min(end, (from / kSectorBytes + 1) * kSectorBytes);
      if (chance(loss)) std::memcpy(&bytes[from], &undo.old_bytes[from - undo.offset], to - from);
    }
    if (chance(loss)) bytes.resize(std::min<uint64_t>(bytes.size(), undo.old_file_size));
  }
}

void SimulatedDisk::kill_process() {
  Bytes ignored;
  for (; !pending_.empty(); pending_.pop_back()) {
    std::swap(pending_[below(pending_.size())], pending_.back());
    Pending& pending = pending_.back();
    if (pending.request.op == DiskOp::kSync && chance(0.7)) pending.request.op = DiskOp::kWrite;
    if (chance(0.7)) perform(pending, ignored);
  }
}

void SimulatedDisk::lose_power() {
  kill_process();
  for (const auto& [file, unsynced] : unsynced_) {
    lose_unsynced_writes(file);
    if (unsynced.created && chance(0.3)) files_.erase(file);
  }
  for (auto& [file, bytes] : removed_) {
    if (chance(0.3)) files_[file] = std::move(bytes);
  }
  set_files(std::move(files_));
}

void SimulatedDisk::set_files(Files files) {
  files_ = std::move(files);
  unsynced_.clear();
  removed_.clear();
}

uint64_t SimulatedDisk::used_bytes() const {
  uint64_t total = 0;
  for (const auto& file : files_) total += file.second.size();
  return total;
}

}  // namespace stampede::sim
