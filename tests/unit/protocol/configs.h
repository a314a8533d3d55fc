// Configurations for tests that need no control plane.
#pragma once

#include "enclave/config.h"
#include "sim/key_vault.h"

namespace stampede {

constexpr ClientId kTestClient{1};

inline sim::KeyVault test_vault() { return sim::KeyVault(Key{1}); }

// For the first of `members`, who all vote.
inline ReplicaConfig test_config(const Table& members) {
  sim::KeyVault vault = test_vault();
  ReplicaConfig config;
  config.self = members.front().id;
  config.control = vault.control(members.front());
  Directive& directive = config.directive;
  directive.serial = 1;
  directive.keys = vault.generations();
  directive.sending = directive.keys.back().generation;
  directive.disk = vault.disk(config.self, directive.sending);
  directive.clients = {vault.entry(kTestClient, directive.sending)};
  directive.members = members;
  directive.last_replica = members.back().id;
  const auto bound = static_cast<uint8_t>(members.size() / 2);
  directive.roster = {RosterNumber{1}, {}, bound, bound};
  for (const Member& member : members) directive.roster.ids.push_back(member.id);
  return config;
}

}  // namespace stampede
