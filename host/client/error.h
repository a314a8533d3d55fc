// Why an operation failed, and what that means for a write.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "enclave/wire/bytes.h"

namespace stampede {

enum class Cause : uint8_t {
  kTooLarge,
  kOverloaded,   // Too many operations are waiting, in this client or at the leader.
  kNoAnswer,     // No replica has ever answered: the cluster is down, or the key is wrong.
  kUnavailable,  // The cluster has answered before, but gave no result for this in time.
  kRolledBack,   // The cluster lacks a write that this client saw committed.
  kClosed,       // The client was destroyed, has failed, or belongs to the parent process.
  kRefused,      // The service ran the operation and said no.
  kBadReply,     // The result is not what this operation gives.
  kDenied,       // This client lacks the permission.
};

enum class Effect : uint8_t {
  kNone,       // Nothing was written, and nothing will be. Every failed read has this.
  kUndecided,  // The write may have taken effect, or still may, at most once.
  kApplied,    // The write committed, but its result could not be read.
};

struct Error {
  Cause cause{};
  Effect effect{};
  std::string message;       // One line, for the user.
  uint8_t service_code = 0;  // With kRefused or kDenied, the service's reason.
};

// Whether waiting may mend it.
inline bool may_pass(const Error& error) {
  return error.cause == Cause::kUnavailable || error.cause == Cause::kOverloaded;
}

// A value, or the error that stands in its place.
template <class T>
class Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Error error) : error_(std::move(error)) {}

  explicit operator bool() const { return value_.has_value(); }
  T& operator*() {
    STAMPEDE_CHECK(value_);
    return *value_;
  }
  T* operator->() { return &**this; }
  const Error& error() const {
    STAMPEDE_CHECK(!value_);
    return error_;
  }

 private:
  std::optional<T> value_;
  Error error_;
};

}  // namespace stampede
