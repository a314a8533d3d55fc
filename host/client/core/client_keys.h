// A client's traffic keys, which replicas hand it in tickets that only it can open.
#pragma once

#include <utility>

#include "enclave/shield/generations.h"

namespace stampede {

class ClientKeys {
 public:
  struct Held {
    KeyGeneration generation{};  // 0 means none.
    Key key{};
  };

  explicit ClientKeys(const Key& identity) : identity_(identity), knock_(knock_key(identity)) {}

  const Key& knock() const { return knock_; }
  const Held& current() const { return current_; }

  const Held* tagged(uint8_t tag) const {
    if (tag == kKnockTag) return nullptr;
    if (tag == tag_of(current_.generation)) return &current_;
    return tag == tag_of(previous_.generation) ? &previous_ : nullptr;
  }

  // True if the ticket is genuine, and its key is newer.
  bool take(KeyGeneration generation, const KeyTicket& ticket) {
    if (generation <= current_.generation) return false;
    const std::optional<Key> key = open_ticket(identity_, generation, ticket);
    if (key) previous_ = std::exchange(current_, {generation, *key});
    return key.has_value();
  }

 private:
  Key identity_;
  Key knock_;
  Held current_;
  Held previous_;  // For the replies that are still under way.
};

}  // namespace stampede
