// Clients that want to hear of the next committed write. It is only a hint: they then read what
// happened through the log, so a watch sees committed state and nothing else.
#pragma once

#include "enclave/protocols/common/core.h"

namespace stampede {

// The newest committed write, or nothing new if the log contradicts `seen`: a client must not trade
// the commit that it saw for a later one of another history.
inline WriteMark committed_after(const Core& core, const WriteMark& seen) {
  return core.log.contradicts(seen) ? WriteMark{} : core.log[core.commit].last_write;
}

class Listeners {
 public:
  explicit Listeners(Core& core) : core_(core) {}

  void add(const Caller& caller, const AwaitWrite& await) {
    if (waiting_.size() >= core_.tuning.cached_sessions) waiting_.erase(waiting_.begin());
    waiting_[caller] = await;
    lowest_ = std::min(lowest_, await.seen.slot);
  }

  // Whether someone waits for a write that is in the log and not yet committed.
  bool wait_for_commit() const {
    return core_.log[core_.log.end()].last_write.slot > std::max(lowest_, core_.commit);
  }

  void step() {
    const Slot committed = core_.log[core_.commit].last_write.slot;
    if (committed <= lowest_) return;
    lowest_ = kNobody;
    for (auto item = waiting_.begin(); item != waiting_.end();) {
      const AwaitWrite& await = item->second;
      if (await.seen.slot >= committed) {
        lowest_ = std::min(lowest_, await.seen.slot);
        ++item;
        continue;
      }
      core_.shield.clients()
          .to({item->first, await.reply_address})
          .add(core_.view_info(committed_after(core_, await.seen)));
      item = waiting_.erase(item);
    }
  }

 private:
  static constexpr Slot kNobody{UINT64_MAX};

  Core& core_;
  std::map<Caller, AwaitWrite> waiting_;
  Slot lowest_ = kNobody;  // No waiting client has seen less.
};

}  // namespace stampede
