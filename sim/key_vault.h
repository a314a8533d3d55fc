// Every key of a simulated cluster, derived from one root as the real control plane does.
#pragma once

#include <map>

#include "enclave/directive.h"

namespace stampede::sim {

class KeyVault {
 public:
  explicit KeyVault(const Key& root) : root_(root) { add_generation(Epoch{}, 1); }

  const std::vector<TrafficKeys>& generations() const { return generations_; }
  const TrafficKeys& of(KeyGeneration generation) const {
    return *std::find_if(generations_.begin(), generations_.end(),
                         [&](const TrafficKeys& keys) { return keys.generation == generation; });
  }

  const TrafficKeys& add_generation(Epoch first_epoch, uint32_t step) {
    const KeyGeneration generation{
        (generations_.empty() ? 0 : raw(generations_.back().generation)) + step};
    const auto key = [&](const char* label) { return derive_key(root_, label, generation); };
    return generations_.emplace_back(
        TrafficKeys{generation, first_epoch, key("stamp"), key("channel"), key("client")});
  }

  DiskKey disk(ReplicaId replica, KeyGeneration generation) const {
    return {generation, derive_key(root_, "disk", replica, generation)};
  }
  Key control(const Member& member) const { return derive_key(root_, "control", member); }
  Key identity(ClientId client) const { return derive_key(root_, "identity", client); }

  const ClientEntry& entry(ClientId client, KeyGeneration generation) {
    const auto [place, is_new] = entries_.try_emplace({client, generation});
    if (is_new) {
      const Key own = identity(client);
      place->second = {client, knock_key(own),
                       seal_ticket(own, generation, client_key(of(generation), client))};
    }
    return place->second;
  }

 private:
  Key root_;
  std::vector<TrafficKeys> generations_;
  std::map<std::pair<ClientId, KeyGeneration>, ClientEntry> entries_;
};

inline Bytes seal_directive(const Key& control, const Directive& directive) {
  Bytes bytes = encode(directive);
  SealedDirective envelope{{}, {}, {bytes}};
  store_be(envelope.salt.data(), directive.serial);
  Aead(derive_key(control, "directive", envelope.salt))
      .seal(0, {}, bytes, bytes.data(), envelope.tag.data());
  return encode(envelope);
}

}  // namespace stampede::sim
