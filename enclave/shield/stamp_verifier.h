// Checks the sequencer's MAC, keeping the keys of two epochs.
#pragma once

#include "enclave/shield/generations.h"
#include "enclave/wire/header.h"

namespace stampede {

class StampVerifier {
 public:
  StampVerifier(const Directive& directive, GroupId group) : directive_(directive), group_(group) {}

  void expect(Epoch epoch) { expected_epoch_ = epoch; }
  bool expects(Epoch epoch) const { return epoch == expected_epoch_; }

  // Any epoch but the expected one may cost a key derivation.
  bool verify(const Header& header, ByteView packet) {
    const Epoch epoch = header.stamp.epoch;
    const TrafficKeys* keys = keys_of_epoch(directive_, epoch);
    if (keys == nullptr) return false;
    EpochKey& key = expects(epoch) ? expected_ : other_;
    if (key.epoch != epoch || key.generation != keys->generation) {
      key = {epoch, keys->generation, stamp_key(*keys, group_, epoch)};
    }
    return stampede_stamp_verify(packet.data(), key.key.data()) != 0;
  }

 private:
  struct EpochKey {
    Epoch epoch{};
    KeyGeneration generation{};
    Key key{};
  };

  const Directive& directive_;
  const GroupId group_;
  Epoch expected_epoch_{};
  EpochKey expected_;
  EpochKey other_;
};

}  // namespace stampede
