// Command-line options that take a number.
#pragma once

#include <CLI/CLI.hpp>

namespace stampede {

constexpr double kMaxSeconds = 7 * 24 * 3600;

// Unlike CLI::Range, it refuses NaN, and prints its bounds as a person would write them.
template <class Number>
void add_number(CLI::App& command, const std::string& name, Number& number, double least,
                double most, const std::string& help) {
  const auto check = [=](const std::string& text) {
    double value = 0;
    if (CLI::detail::lexical_cast(text, value) && value >= least && value <= most) {
      return std::string();
    }
    std::ostringstream problem;
    problem << std::setprecision(12) << "must be from " << least << " to " << most;
    return problem.str();
  };
  CLI::Option* option = command.add_option(name, number, help)->check(check);
  if (number >= least && number <= most) option->capture_default_str();
}

inline void add_timeout(CLI::App& command, double& seconds) {
  add_number(command, "--timeout", seconds, 0.001, kMaxSeconds,
             "Seconds before an operation fails");
}

}  // namespace stampede
