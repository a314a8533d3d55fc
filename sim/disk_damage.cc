// What a hostile host does to a simulated disk.
#include <algorithm>

#include "sim/disk.h"

namespace stampede::sim {

void SimulatedDisk::damage(DiskDamage kind, const SimulatedDisk& other) {
  const FileId victim = any_of(files_);
  Bytes& bytes = files_[victim];
  switch (kind) {
    case DiskDamage::kFlipBit:
      flip_bit(bytes);
      break;
    case DiskDamage::kTruncate:
      bytes.resize(below(bytes.size()) & (chance(0.5) ? ~uint64_t{511} : ~uint64_t{0}));
      break;
    case DiskDamage::kRemoveFile:
      files_.erase(victim);
      unsynced_.erase(victim);
      break;
    case DiskDamage::kGarbage: {
      const std::array names = {victim, FileId{below(64)}, FileId{below(UINT64_MAX)}};
      const FileId name = names[below(names.size())];
      files_[name] = rng_.bytes(below(8192));
      break;
    }
    case DiskDamage::kSwapFiles:
      bytes.swap(files_[any_of(files_)]);
      break;
    case DiskDamage::kSpliceFiles:
      for (const auto& [id, theirs] : other.files_) {
        if (chance(0.5)) files_[id] = theirs;
      }
      break;
    case DiskDamage::kSpliceBytes: {
      if (other.files_.empty()) break;
      const Bytes& theirs =
          other.files_.at(other.files_.count(victim) == 1 ? victim : any_of(other.files_));
      const size_t from = below(theirs.size()) & ~uint64_t{511};
      const size_t size = chance(0.5) ? theirs.size() - from : below(theirs.size() - from);
      bytes.resize(std::max(bytes.size(), from + size));
      std::copy_n(theirs.data() + from, size, bytes.data() + from);
      break;
    }
  }
}

void SimulatedDisk::tell_lie(DiskCompletion truth, Bytes data,
                             const std::function<void(const DiskCompletion&)>& deliver) {
  DiskCompletion lie = truth;
  switch (below(6)) {
    case 0:
      flip_bit(data);
      break;
    case 1:
      data.resize(below(data.size()));
      break;
    case 2:
      append(data, rng_.bytes(1 + below(64)));
      break;
    case 3:
      lie.error = static_cast<DiskError>(below(6));
      break;
    case 4:  // Answers for a request that is still under way, or for none.
      lie.id += 1 + below(3);
      deliver(truth);
      break;
    default:
      deliver(truth);
  }
  lie.data = Untrusted(data);
  deliver(lie);
}

void SimulatedDisk::flip_bit(Bytes& bytes) {
  if (bytes.empty()) return;
  // Headers are small, and deserve more than their share.
  const size_t index = below(chance(0.3) ? std::min<size_t>(bytes.size(), 160) : bytes.size());
  bytes[index] ^= static_cast<uint8_t>(1U << below(8));
}

FileId SimulatedDisk::any_of(const Files& files) {
  if (files.empty()) return FileId{1};
  return std::next(files.begin(), static_cast<ptrdiff_t>(below(files.size())))->first;
}

}  // namespace stampede::sim
