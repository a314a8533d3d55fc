// Checks the sequencer's MAC, keeping the keys of two epochs.
#pragma once

#include "enclave/shield/keys.h"
#include "enclave/wire/header.h"

namespace stampede {

class StampVerifier {
 public:
  StampVerifier(const Secrets& secrets, GroupId group) : secrets_(secrets), group_(group) {}

  void expect(Epoch epoch) { load(expected_, epoch); }
  bool expects(Epoch epoch) const { return epoch == expected_.epoch; }

  // Any epoch but the expected one may cost a key derivation.
  bool verify(const Header& header, ByteView packet) {
    EpochKey& key = expects(header.stamp.epoch) ? expected_ : other_;
    load(key, header.stamp.epoch);
    return stampede_stamp_verify(packet.data(), key.key.data()) != 0;
  }

 private:
  struct EpochKey {
    Epoch epoch{};
    Key key{};
  };

  void load(EpochKey& key, Epoch epoch) const {
    if (key.epoch != epoch) key = {epoch, stamp_key(secrets_, group_, epoch)};
  }

  const Secrets& secrets_;
  const GroupId group_;
  EpochKey expected_;
  EpochKey other_;
};

}  // namespace stampede
