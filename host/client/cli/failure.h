// How a command fails: one line, and an exit code that says what became of a write.
#pragma once

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "host/client/error.h"
#include "host/transport/descriptor.h"

namespace stampede {

enum class ExitCode : uint8_t {
  kOk,
  kAbsent,    // The key, or the cluster.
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

// Runs a command as `main`, and prints the line if it fails.
template <class Command>
int exit_code_of(const Command& command) {
  try {
    command();
    const bool written = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
    or_throw(written ? 0 : -1, "cannot write the output");
    return 0;
  } catch (const std::exception& error) {
    std::string line = error.what();
    std::replace(line.begin(), line.end(), '\n', ' ');
    std::fprintf(stderr, "stampede: %s\n", line.c_str());
    const auto* failure = dynamic_cast<const Failure*>(&error);
    return static_cast<int>(failure != nullptr ? failure->code() : ExitCode::kBadInput);
  }
}

}  // namespace stampede
