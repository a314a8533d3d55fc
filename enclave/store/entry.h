// What the enclave keeps for each key.
#pragma once

#include <new>

#include "enclave/store/vault.h"
#include "enclave/wire/kv.h"

namespace stampede::store {

// Each key that is put or deleted is one change. Changes are numbered from 1, alike on every
// replica. A pin is the state just before the change with its number.
using ChangeNumber = uint64_t;

// One version of one key.
struct Record {
  ChangeNumber change = 0;  // The one that wrote it, or 0 if that is older than the history.
  kv::Revision create_revision = 0;
  kv::Revision mod_revision = 0;
  int64_t version = 0;  // 0 if the key does not exist.
  SealedValue value;
  kv::LeaseId lease = 0;

  bool exists() const { return version != 0; }
};

// A key with its newest record. The key's bytes follow it, so a lookup touches one allocation.
class Entry {
 public:
  static Entry* make(ByteView key, uint32_t hash) {
    auto* memory = static_cast<uint8_t*>(::operator new(sizeof(Entry) + key.size()));
    std::memcpy(memory + sizeof(Entry), key.data(), key.size());
    return new (memory) Entry(static_cast<uint32_t>(key.size()), hash);
  }
  static void destroy(Entry* entry) { ::operator delete(entry); }

  ByteView key() const { return {reinterpret_cast<const uint8_t*>(this + 1), key_size_}; }
  uint32_t hash() const { return hash_; }

  // Without its value.
  kv::KeyValue item(const Record& record) const {
    return {key(), record.create_revision, record.mod_revision, record.version, {}, record.lease};
  }

  Record newest;

 private:
  Entry(uint32_t key_size, uint32_t hash) : key_size_(key_size), hash_(hash) {}

  uint32_t key_size_;
  uint32_t hash_;
};

}  // namespace stampede::store
