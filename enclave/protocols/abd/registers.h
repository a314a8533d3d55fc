// One replica's registers. Each only ever moves to a higher tag, so copies can be merged in any
// order and any number of times, and a snapshot need not stand still.
#pragma once

#include <map>

#include "enclave/protocols/abd/key_index.h"
#include "enclave/protocols/protocol.h"
#include "enclave/store/vault.h"

namespace stampede::abd {

// A write's time, and a digest of its caller and its operation. A key that was never written has 0.
using Tag = WriteMark;

// A key, and the tag that the sender has for it.
struct Held {
  ByteView key;
  Tag tag;
  STAMPEDE_FIELDS(key, tag)
};

struct Copy {
  ByteView key;
  Tag tag;
  std::optional<ByteView> value;  // Nothing after a delete.
  STAMPEDE_FIELDS(key, tag, value)
};

// Calls visit(const Copy&) for each of some that lie end to end. False if they are malformed.
template <class Visit>
bool for_each_copy(ByteView copies, Visit visit) {
  for (Reader read(copies); read.remaining() > 0;) {
    Copy copy;
    if (!read(copy)) return false;
    visit(copy);
  }
  return true;
}

struct Register {
  Tag tag;
  bool exists = false;
  store::SealedValue value;
  // Volatile.
  Ticket ticket{};      // It is on this disk once that is durable.
  bool stable = false;  // A quorum is known to have it, or a later one, on disk.
};

class Registers final : public StateMachine {
 public:
  using Map = std::map<std::string, Register, std::less<>>;

  Registers(const StoreSettings& settings, HostMemory& host, Random& random)
      : settings_(settings), vault_(host, random), index_(random) {}

  const Map& all() const { return registers_; }
  Register* find(ByteView key);
  // The same for each, with their cache misses overlapped. Valid until the next call.
  const std::vector<Register*>& find_all(const std::vector<Held>& keys, bool to_open);
  // Valid until the next call.
  Copy open(ByteView key, const Register& held);
  // The key's register afterwards, and whether `copy` was newer.
  std::pair<Register&, bool> merge(const Copy& copy);

  // No register has a later time.
  Slot clock() const { return clock_; }
  void raise_clock(Slot time) { clock_ = std::max(clock_, time); }

  // Whether this replica's quota allows it. It takes another coordinator's writes regardless.
  bool has_room_for(const Copy& copy);
  uint64_t live_keys() const { return live_keys_; }
  uint64_t used_bytes() const { return used_bytes_; }
  uint64_t quota_bytes() const { return settings_.quota_bytes; }

  // Only recovery applies anything, and it is a Copy.
  void apply(ByteView operation, Bytes& /*result*/) override { merge_all(operation); }
  void query(ByteView /*operation*/, Bytes& /*result*/) override {}
  Version version() const override { return {}; }
  void undo_to(Version /*version*/) override {}
  void commit_to(Version /*version*/) override {}

  std::unique_ptr<SnapshotReader> snapshot() override;
  bool restore(ByteView chunk) override;
  bool finish_restore() override { return format_restored_; }
  bool maintain() override { return false; }
  const char* fault() const override { return vault_.fault(); }

 private:
  bool merge_all(ByteView copies);

  const StoreSettings settings_;
  store::Vault vault_;
  Map registers_;  // None is ever removed: a delete must outrank the writes that it replaced.
  KeyIndex<Map::value_type> index_;
  std::vector<uint64_t> hashes_;
  std::vector<Register*> found_;
  Slot clock_{};
  uint64_t live_keys_ = 0;
  uint64_t used_bytes_ = 0;
  uint64_t resident_bytes_ = 0;
  bool format_restored_ = false;
};

}  // namespace stampede::abd
