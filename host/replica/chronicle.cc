#include "host/replica/chronicle.h"

#include <tuple>
#include <utility>

#include "host/log/log.h"

namespace stampede {
namespace {

constexpr Micros kBetweenLooksUs = 250'000;

auto standing(const ReplicaStatus& status) {
  return std::tie(status.role, status.view, status.epoch, status.key_generation);
}

}  // namespace

void Chronicle::look(Micros now, ReplicaStatus status, const DirectoryDisk::Statistics& disk) {
  next_look_ = now + kBetweenLooksUs;
  if (standing(status) != standing(last_)) {
    const std::string role = kRoleNames.at(raw(status.role));
    log_line("now " + role, Level::kInfo,
             {{"role", role},
              {"view", uint64_t{status.view.round}},
              {"leader", uint64_t{raw(status.view.leader)}},
              {"epoch", uint64_t{raw(status.epoch)}},
              {"key_generation", uint64_t{raw(status.key_generation)}},
              {"committed_slot", uint64_t{raw(status.committed.slot)}}});
  }
  if (!status.problem.empty() && status.role != Role::kRecovering &&
      status.problem != last_.problem) {
    log_line(status.problem, status.rolled_back ? Level::kError : Level::kWarning);
  }
  if (std::exchange(last_disk_failure_, disk.last_failure) != disk.last_failure) {
    log_line("the disk failed to " + disk.last_failure, Level::kError,
             {{"failures", disk.failures}});
  }
  last_ = std::move(status);
}

}  // namespace stampede
