// The leases, with their deadlines on this replica's clock. Only the deadlines differ between
// replicas, and nothing that is replicated depends on them.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "enclave/wire/ids.h"
#include "enclave/wire/kv.h"

namespace stampede::store {

constexpr ClientId kNoOwner{};

struct Lease {
  int64_t ttl = 0;            // In seconds.
  uint64_t renewal = 0;       // The number of the lease change that last started its time.
  ClientId owner = kNoOwner;  // The limited client that was granted it, if one was.
  Micros deadline = 0;        // Since the first set_time().
};

// Names one renewal, so it means nothing once the lease has been renewed or revoked.
struct Expiry {
  kv::LeaseId id = 0;
  uint64_t renewal = 0;
  STAMPEDE_FIELDS(id, renewal)
};

class Leases {
 public:
  // Ids are in the order of their bits, so that 0 comes first.
  using Table = std::map<uint64_t, Lease>;

  const Table& table() const { return table_; }
  const Lease* find(kv::LeaseId id) const;
  // Null unless `expiry` names the lease's latest renewal.
  const Lease* find(const Expiry& expiry) const;
  // Visits the ids from `from` on, until `visit` returns false. With an owner, only its own.
  void list(ClientId owner, kv::LeaseId from, const std::function<bool(kv::LeaseId)>& visit) const;

  // Each of these is one change that roll_back() can take back.
  void start(kv::LeaseId id, int64_t ttl, uint64_t renewal, ClientId owner);
  void remove(kv::LeaseId id);
  // An undone renewal leaves the later deadline, so undo never makes a lease expire sooner.
  void roll_back(size_t changes);
  // All but the last `changes` are final.
  void keep_undo_for(size_t changes);

  // Leases from before the first call, such as restored ones, have their whole time from then on.
  void set_time(Micros now);
  bool is_due(const Lease& lease) const { return lease.deadline <= elapsed_; }
  int64_t seconds_left(const Lease& lease) const;
  // As StateMachine::due_timeouts().
  Micros due(size_t skip, size_t limit, std::vector<Bytes>& expiries) const;

 private:
  struct Undo {
    kv::LeaseId id;
    std::optional<Lease> before;
  };

  std::optional<Lease> replace(kv::LeaseId id, const std::optional<Lease>& lease);

  Table table_;
  std::set<std::pair<Micros, kv::LeaseId>> deadlines_;
  std::set<std::pair<ClientId, uint64_t>> owned_;  // Of the leases that have an owner.
  std::deque<Undo> undo_;
  std::optional<Micros> origin_;
  Micros elapsed_ = 0;
};

}  // namespace stampede::store
