#include "host/log/log.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <ctime>
#include <nlohmann/json.hpp>

namespace stampede {
namespace {

constexpr std::array kLevelNames = {"info", "warning", "error"};

std::string& part_name() {
  static std::string name = program_invocation_short_name;
  return name;
}

std::string utc_now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  tm calendar{};
  std::array<char, 64> text;
  const size_t size = strftime(text.data(), text.size(), "%FT%T", gmtime_r(&now.tv_sec, &calendar));
  std::snprintf(text.data() + size, text.size() - size, ".%03ldZ", now.tv_nsec / 1'000'000);
  return text.data();
}

}  // namespace

void start_log(std::string part) { part_name() = std::move(part); }

void log_line(const std::string& message, Level level, const LogFields& fields) {
  LogFields line = {{"time", utc_now()},
                    {"level", kLevelNames.at(static_cast<size_t>(level))},
                    {"part", part_name()},
                    {"message", message}};
  line.insert(line.end(), fields.begin(), fields.end());
  std::fputs((json_object(line) + "\n").c_str(), stderr);  // One write, so that lines stay whole.
}

std::string json_object(const LogFields& fields) {
  nlohmann::ordered_json object = nlohmann::ordered_json::object();
  for (const LogField& field : fields) {
    std::visit([&](const auto& value) { object[field.name] = value; }, field.value);
  }
  return object.dump(-1, ' ', true, nlohmann::ordered_json::error_handler_t::replace);
}

}  // namespace stampede
