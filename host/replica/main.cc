// stampede-replica: one replica's host process. See docs/replica.md.
#include <sys/resource.h>

#include <cstdio>

#include "host/replica/replica_process.h"
#include "host/replica/text.h"

int main(int argc, char** argv) {
  constexpr const char* kUsage = "usage: stampede-replica --config FILE";
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() == 1 && (arguments[0] == "--help" || arguments[0] == "-h")) {
    std::puts(kUsage);
    return 0;
  }
  if (arguments.size() != 2 || arguments[0] != "--config") {
    stampede::log_line(kUsage);
    return 2;
  }

  // Without SGX, a core file would put the enclave's keys on the disk.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  try {
    stampede::run_replica(stampede::load_options(arguments[1]));
    return 0;
  } catch (const std::exception& error) {
    stampede::log_line(error.what());
    return 1;
  }
}
