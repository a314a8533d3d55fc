// etcd's data model at its plainest: a whole copy of the map for each revision.
#pragma once

#include <map>
#include <set>
#include <string>

#include "enclave/store/store.h"
#include "enclave/wire/kv.h"

namespace stampede::test {

class Reference {
 public:
  explicit Reference(const StoreSettings& settings) : settings_(settings) {}

  // The whole answer, encoded.
  Bytes apply(const kv::Operation& operation);
  StoreUsage usage() const;

 private:
  struct Value {
    std::string bytes;
    kv::Revision create = 0;
    kv::Revision mod = 0;
    int64_t version = 0;
    kv::LeaseId lease = 0;
  };
  using Map = std::map<std::string, Value>;
  struct Event {
    std::string key;
    Value before;
    Value after;
  };
  struct State {
    Map map;
    uint64_t history_bytes = 0;
    std::vector<Event> events;  // Those that led to it.
  };
  using Items = std::vector<std::pair<std::string, Value>>;

  static Items select(const Map& map, ByteView key, ByteView end);
  bool holds(const kv::Txn& txn) const;
  void check_preconditions(const kv::Txn& txn) const;
  kv::Result run(const kv::Operation& operation);
  kv::Result range(const kv::Range& range);
  kv::Result events(const kv::Events& events);
  kv::Result run_on_leases(const kv::Operation& operation);
  void check_put(const kv::Put& put) const;
  Items keys_of(kv::LeaseId lease) const;
  // A `value` whose version is 0 deletes the key.
  void write(const std::string& key, Value value);
  static kv::KeyValue item_of(const std::string& key, const Value& value);
  ByteView keep(const Items& items);
  kv::Revision revision() const { return states_.rbegin()->first + (draft_.history_bytes != 0); }

  StoreSettings settings_;
  std::map<kv::Revision, std::shared_ptr<const State>> states_{{1, std::make_shared<State>()}};
  kv::Revision compacted_ = -1;
  std::map<kv::LeaseId, int64_t> leases_;  // Their times to live.
  State draft_;                            // The next revision, while an operation runs.
  std::vector<Bytes> kept_;
};

}  // namespace stampede::test
