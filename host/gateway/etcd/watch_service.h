// etcd's Watch service. A watch is only a position in the store's history, so a client that resumes
// at any gateway loses nothing.
#pragma once

#include <unordered_set>

#include "host/gateway/etcd/assembly.h"
#include "host/gateway/etcd/backend.h"

namespace stampede::etcd {

class WatchService {
 public:
  // It adds its method to the backend's server, and outlives that server's calls.
  WatchService(Backend& backend, Watches& watches, uint32_t progress_seconds);

  // Sends the periodic progress notices, and ends the streams that need a leader if there is none.
  void every_second();

 private:
  class Stream;

  Backend& backend_;
  Watches& watches_;
  const uint32_t progress_seconds_;
  Assembly assembly_;
  std::unordered_set<Stream*> streams_;
  size_t watcher_bytes_ = 0;
  uint32_t seconds_since_progress_ = 0;
  bool probing_ = false;
};

}  // namespace stampede::etcd
