#include "sim/operations.h"

#include "enclave/wire/kv.h"

namespace stampede::sim {
namespace {

kv::Range all_keys() {
  static const std::string kEnd = key_name(kBulkyKey);
  return {ByteView(kPlaintextMark), ByteView(kEnd)};
}

Operation make(const kv::Operation& operation, std::string label, int64_t starts_lease = 0) {
  return {kv::is_read_only(operation) ? Access::kRead : Access::kWrite,
          kv::encode_operation(operation), std::move(label), starts_lease};
}

std::string write_label(const char* verb, unsigned key, uint64_t serial) {
  return verb + (" key " + std::to_string(key)) + " #" + std::to_string(serial);
}

}  // namespace

std::string key_name(unsigned key) { return std::string(kPlaintextMark) + std::to_string(key); }

std::string value_text(uint64_t serial, size_t size) {
  const std::string unit = std::string(kPlaintextMark) + std::to_string(serial) + ";";
  std::string value = unit;
  while (value.size() < size) value += unit;
  value.resize(std::max(size, unit.size()));
  return value;
}

Operation get(unsigned key) {
  return make(kv::Range{ByteView(key_name(key))}, "get key " + std::to_string(key));
}

Operation get_all() { return make(all_keys(), "get all"); }

Operation put(unsigned key, uint64_t serial, size_t value_bytes) {
  const bool with_previous = asks_for_previous(serial);
  return make(
      kv::Put{ByteView(key_name(key)), ByteView(value_text(serial, value_bytes)), with_previous},
      write_label("put", key, serial));
}

Operation erase(unsigned key, uint64_t serial) {
  const std::string name = key_name(key);
  const kv::Compare always{ByteView(name), kv::CompareTarget::kVersion, kv::Relation::kLess,
                           static_cast<int64_t>(INT32_MAX + serial)};
  return make(kv::Txn{{always}, {kv::DeleteRange{ByteView(name)}}, {}},
              write_label("delete", key, serial));
}

Operation plain_erase(unsigned key) {
  return make(kv::DeleteRange{ByteView(key_name(key))}, "delete key " + std::to_string(key));
}

Operation put_and_get(unsigned key, uint64_t serial, unsigned key_to_get) {
  return make(kv::Txn{{},
                      {kv::Put{ByteView(key_name(key)), ByteView(value_text(serial))},
                       kv::Range{ByteView(key_name(key_to_get))}},
                      {}},
              write_label("put and get", key, serial));
}

Operation put_if_newer(unsigned key, uint64_t serial, int64_t revision) {
  const std::string name = key_name(key);
  const std::string value = value_text(serial);
  const kv::Compare newer{ByteView(name), kv::CompareTarget::kMod, kv::Relation::kGreater,
                          revision};
  return make(kv::Txn{{newer}, {kv::Put{ByteView(name), ByteView(value)}}, {all_keys()}},
              write_label("compare and put", key, serial));
}

Operation grant_lease(int64_t lease) {
  return make(kv::LeaseGrant{kLeaseUs / 1'000'000, lease}, "grant lease " + std::to_string(lease),
              lease);
}

Operation renew_lease(int64_t lease) {
  return make(kv::LeaseRenew{lease}, "renew lease " + std::to_string(lease), lease);
}

Operation revoke_lease(int64_t lease) {
  return make(kv::LeaseRevoke{lease}, "revoke lease " + std::to_string(lease));
}

Operation put_leased(unsigned key, uint64_t serial, int64_t lease) {
  return make(kv::Put{ByteView(key_name(key)), ByteView(value_text(serial)), false, false, lease},
              write_label("put leased", key, serial));
}

Operation list_leases() { return make(kv::LeaseList{}, "list leases"); }

Operation events_from(int64_t revision) {
  return make(kv::Events{all_keys().key, all_keys().end, revision, 0, revision % 2 == 0},
              "events from " + std::to_string(revision));
}

int64_t revision_of(ByteView result) {
  kv::Result decoded;
  return kv::decode_result(result, decoded) ? decoded.revision : 0;
}

std::string value_of(ByteView result) {
  kv::Result decoded;
  std::string value;
  if (kv::decode_result(result, decoded)) {
    kv::for_each_item(decoded.items, [&](const kv::KeyValue& item) { value = item.value.text(); });
  }
  return value;
}

std::vector<int64_t> leases_of(ByteView result) {
  kv::Result decoded;
  std::vector<int64_t> leases;
  if (kv::decode_result(result, decoded)) {
    kv::for_each_item(decoded.items,
                      [&](const kv::KeyValue& item) { leases.push_back(item.lease); });
  }
  return leases;
}

}  // namespace stampede::sim
