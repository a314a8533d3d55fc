// etcd's status codes and texts. Its clients match on both.
#pragma once

#include "enclave/wire/kv.h"
#include "host/client/error.h"
#include "host/gateway/grpc/framing.h"

namespace stampede::etcd {

inline grpc::Status too_many_requests() {
  return {grpc::Code::kResourceExhausted, "etcdserver: too many requests"};
}
inline grpc::Status no_leader() { return {grpc::Code::kUnavailable, "etcdserver: no leader"}; }
// The one that leaves open whether a write has happened.
inline grpc::Status timed_out() {
  return {grpc::Code::kUnavailable, "etcdserver: request timed out"};
}
inline grpc::Status too_large() {
  return {grpc::Code::kInvalidArgument, "etcdserver: request is too large"};
}
inline grpc::Status permission_denied() {
  return {grpc::Code::kPermissionDenied, "etcdserver: permission denied"};
}

inline grpc::Status status_of(kv::Error error) {
  using grpc::Code;
  const auto etcds = [](Code code, const char* text) {
    return grpc::Status{code, std::string("etcdserver: ") + text};
  };
  switch (error) {
    case kv::Error::kNone:
      return {};
    case kv::Error::kEmptyKey:
      return etcds(Code::kInvalidArgument, "key is not provided");
    case kv::Error::kKeyNotFound:
      return etcds(Code::kInvalidArgument, "key not found");
    case kv::Error::kValueProvided:
      return etcds(Code::kInvalidArgument, "value is provided");
    case kv::Error::kLeaseProvided:
      return etcds(Code::kInvalidArgument, "lease is provided");
    case kv::Error::kInvalidSort:
      return etcds(Code::kInvalidArgument, "invalid sort option");
    case kv::Error::kTooManyOps:
      return etcds(Code::kInvalidArgument, "too many operations in txn request");
    case kv::Error::kDuplicateKey:
      return etcds(Code::kInvalidArgument, "duplicate key given in txn request");
    case kv::Error::kCompacted:
      return etcds(Code::kOutOfRange, "mvcc: required revision has been compacted");
    case kv::Error::kFutureRevision:
      return etcds(Code::kOutOfRange, "mvcc: required revision is a future revision");
    case kv::Error::kLeaseNotFound:
      return etcds(Code::kNotFound, "requested lease not found");
    case kv::Error::kLeaseExists:
      return etcds(Code::kFailedPrecondition, "lease already exists");
    case kv::Error::kTtlTooLarge:
      return etcds(Code::kOutOfRange, "too large lease TTL");
    case kv::Error::kNoSpace:
    case kv::Error::kNoKeySpace:
    case kv::Error::kLeaseFull:
      return etcds(Code::kResourceExhausted, "mvcc: database space exceeded");
    case kv::Error::kKeyTooLarge:
    case kv::Error::kTooMuchWork:
      return too_large();
    case kv::Error::kResultCompacted:
    case kv::Error::kRegistersFull:
      return timed_out();
    case kv::Error::kRegistersOnly:
      return {Code::kUnimplemented, kv::describe(error)};
    case kv::Error::kPermissionDenied:
    case kv::Error::kLeaseReserved:
      return permission_denied();
    default:
      return {Code::kInvalidArgument, kv::describe(error)};
  }
}

inline grpc::Status status_of(const Error& error) {
  if (error.cause == Cause::kRolledBack) {
    return {grpc::Code::kDataLoss, "etcdserver: corrupt cluster"};
  }
  if (error.effect != Effect::kNone) return timed_out();
  if (error.cause == Cause::kDenied) return permission_denied();
  if (error.cause == Cause::kTooLarge) return too_large();
  return error.cause == Cause::kOverloaded ? too_many_requests() : timed_out();
}

}  // namespace stampede::etcd
