// etcd's key-value messages, to and from the store's. What is read borrows from its message.
#pragma once

#include "enclave/wire/kv.h"
#include "host/gateway/etcd/fields.h"

namespace stampede::etcd {

// Throws the Status with which the store would refuse `operation` in any state.
kv::Operation checked(kv::Operation operation);

// These may throw a Status too.
kv::Range read_range(grpc::Message request);
kv::Put read_put(grpc::Message request);
kv::DeleteRange read_delete(grpc::Message request);
kv::Txn read_txn(grpc::Message request);

// All of the response to a range, put, delete or transaction but its header.
void write_response(grpc::Writer& out, const kv::Operation& operation, const kv::Result& result);

void write_item(grpc::Writer& parent, grpc::Field field, const kv::KeyValue& item);

// As etcd does, a range for keys alone leaves out their leases too.
inline bool shows_leases(const kv::Range& range) {
  return !range.keys_only || range.target == kv::SortTarget::kValue;
}

}  // namespace stampede::etcd
