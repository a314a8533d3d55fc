// Honest clients that read and write a few keys at random.
#pragma once

#include "sim/world.h"

namespace stampede::sim {

class Workload {
 public:
  explicit Workload(World& world);

  void stop() { stopped_ = true; }

  // One client submits `count` operations at once.
  void submit(size_t count);
  // One client submits many, a few microseconds apart, without waiting for any.
  void burst();
  // Writes a large value, and asks for it so often in one packet that no single reply holds it all.
  void overflow_reply();
  void restart_client();
  // A client that knows no running member any more is started again, as with a new bundle.
  void restart_stranded_clients();
  // Once the cluster is healed and the workload stopped, no lease may last.
  void await_lease_expiry();
  Client& any_client() { return *rng_.any_of(clients_); }

 private:
  void tick();
  Operation next_operation();
  Operation next_lease_operation(unsigned key);

  World& world_;
  Rng& rng_;
  std::vector<Client*> clients_;
  unsigned keys_;
  Micros mean_pause_us_;
  double read_share_;
  double large_share_;
  double lease_share_;
  bool stopped_ = false;

  struct Lease {
    int64_t id;
    bool renewed = false;
    bool revoked = false;
  };
  std::vector<Lease> leases_;
};

}  // namespace stampede::sim
