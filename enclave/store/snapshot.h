// The store's snapshot: a header, the leases, each key as it was just before the history starts,
// and then the history's changes in order. docs/store.md gives the format.
#pragma once

#include "enclave/store/keyspace.h"
#include "enclave/store/spill.h"

namespace stampede::store {

// It holds back neither writes nor collection. What collection is about to free before the reader
// has reached it, the reader moves to queues of its own in host memory.
class KeyspaceReader final : public SnapshotReader, private LossObserver {
 public:
  explicit KeyspaceReader(Keyspace& keyspace);
  ~KeyspaceReader() override;

  bool next(size_t size_hint, Bytes& chunk) override;

 private:
  void collecting(ChangeNumber number, const Change& change) override;
  void changing(kv::LeaseId id, const Lease& lease) override;
  void look_ahead();
  void read_leases(size_t full, Bytes& chunk);
  void read_keys(size_t full, Bytes& chunk);
  void save(Spill& spill, const kv::KeyValue& item);

  Keyspace& keyspace_;
  const Totals moment_;
  bool started_ = false;
  std::optional<uint64_t> next_lease_{0};   // None once every lease has been passed.
  std::optional<Bytes> next_key_{Bytes()};  // None once every key has been passed.
  ChangeNumber next_change_;
  Spill saved_keys_;  // And leases.
  Spill saved_changes_;
  Bytes item_;
};

// Fills an empty keyspace. It replays the history, so what it accepts is a state that writes could
// have made. After one failure it accepts nothing.
class Restorer {
 public:
  explicit Restorer(Keyspace& keyspace) : keyspace_(keyspace) {}

  bool add(ByteView chunk);
  bool is_complete() const;

 private:
  bool start(Reader& reader);
  bool load_lease(const kv::KeyValue& item);
  bool load(const kv::KeyValue& item);
  bool replay(const kv::KeyValue& item);

  Keyspace& keyspace_;
  std::optional<Totals> expected_;
  bool failed_ = false;
};

}  // namespace stampede::store
