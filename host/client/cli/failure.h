// How a command fails: one line, and an exit code that says what became of a write.
#pragma once

#include <stdexcept>

#include "host/client/error.h"

namespace stampede {

enum class ExitCode : uint8_t {
  kOk,
  kNoSuchKey,
  kBadInput,  // Also any other exception: a bad file, or a socket that cannot be had.
  kNoEffect,
  kUndecided,
  kRolledBack,
};

class Failure : public std::runtime_error {
 public:
  Failure(ExitCode code, const std::string& line) : std::runtime_error(line), code_(code) {}
  explicit Failure(const Error& error) : Failure(code_for(error), error.message) {}

  ExitCode code() const { return code_; }

 private:
  static ExitCode code_for(const Error& error) {
    if (error.cause == Cause::kTooLarge) return ExitCode::kBadInput;
    if (error.cause == Cause::kRolledBack) return ExitCode::kRolledBack;
    return error.effect == Effect::kNone ? ExitCode::kNoEffect : ExitCode::kUndecided;
  }

  ExitCode code_;
};

}  // namespace stampede
