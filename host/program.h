// The `main` of a program that takes plain words, and fails with one line.
#pragma once

#include <cstdio>
#include <exception>
#include <string>
#include <vector>

namespace stampede {

inline int run_program(const char* name, int argc, char** argv,
                       void (*run)(const std::vector<std::string>&)) {
  try {
    run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", name, error.what());
    return 1;
  }
}

}  // namespace stampede
