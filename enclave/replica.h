// One incarnation of one replica, as a pure state machine.
//
// One thread drives it: hand it a batch of packets and disk completions, then call step(). Packets
// and disk requests come out through the platform, from any of the three calls.
#pragma once

#include "enclave/platform/platform.h"
#include "enclave/state_machine.h"
#include "enclave/status.h"

namespace stampede {

// Lets the simulator see what a replica decides.
class Observer {
 public:
  virtual ~Observer() = default;

  // The entry at `point` is committed. Entries that do not write skip the disk, so once holders
  // restart, another entry may take such a slot.
  virtual void committed(const LogPoint& point, bool writes) = 0;
  virtual void installed(const ViewNumber& view, const LogPoint& log) = 0;
};

class Replica {
 public:
  // config_error(config) and application_error(config.cluster) must be null.
  Replica(const ReplicaConfig& config, const Platform& platform, StateMachineFactory factory,
          Observer* observer = nullptr);
  ~Replica();

  void receive(Untrusted packet, Micros now);
  void complete(const DiskCompletion& completion);

  // Does a bounded amount of work, and returns the time by which it wants the next call: `now` if
  // it has more to do.
  Micros step(Micros now);

  // Takes a SealedDirective. Null if this or a later one now holds, or else what is wrong with it.
  // A step() must follow.
  const char* direct(ByteView message);

  // Stores a snapshot soon, even if the log on disk is short. See `stored_snapshot` in the status.
  void request_snapshot();

  ReplicaStatus status() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace stampede
