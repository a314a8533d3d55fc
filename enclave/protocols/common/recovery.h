// Rebuilds the durable state from what the sealed log delivers, executing as it goes so that the
// log in memory stays short.
#pragma once

#include "enclave/protocols/common/core.h"

namespace stampede {

class Recovery final : public RecoverySink {
 public:
  explicit Recovery(Core& core) : core_(core) {}

  bool snapshot_chunk(ByteView chunk) override;
  bool snapshot_end() override;
  bool record(ByteView record) override;
  void discard() override;

  // Once the sealed log has delivered everything.
  void finish();

 private:
  bool replay(const EntryRecord& entry);
  bool replay(const ProgressRecord& progress);
  bool replay(const StandingRecord& standing);
  bool replay(const RewindRecord& rewind);
  bool replay(const OwnRecord& own);
  bool checked(bool made_sense);

  Core& core_;
  std::optional<SnapshotLoader> loader_;
  Table table_;
};

}  // namespace stampede
