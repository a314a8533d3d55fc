// The log of a long-running program: one JSON object a line, on standard error. It must never be
// given a key or a value. See docs/monitoring.md.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace stampede {

enum class Level : uint8_t { kInfo, kWarning, kError };

struct LogField {
  const char* name;
  std::variant<uint64_t, std::string> value;
};
using LogFields = std::vector<LogField>;

// Names this process in every line from now on. Call it before starting threads.
void start_log(std::string part);

void log_line(const std::string& message, Level level = Level::kInfo, const LogFields& fields = {});

// One line of ASCII, whatever bytes the texts hold.
std::string json_object(const LogFields& fields);

}  // namespace stampede
