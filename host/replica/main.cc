// stampede-replica: one replica's host process. See docs/replica.md.
#include <sys/resource.h>

#include <csignal>
#include <cstdio>

#include "host/log/log.h"
#include "host/replica/replica_process.h"

int main(int argc, char** argv) {
  constexpr const char* kUsage = "usage: stampede-replica --config FILE";
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() == 1 && (arguments[0] == "--help" || arguments[0] == "-h")) {
    std::puts(kUsage);
    return 0;
  }
  if (arguments.size() != 2 || arguments[0] != "--config") {
    std::fprintf(stderr, "%s\n", kUsage);
    return 2;
  }

  // Without SGX, a core file would put the enclave's keys on the disk.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(SIGPIPE, SIG_IGN);  // OpenSSL writes to sockets that the other end may have closed.
  try {
    if (run_replica(stampede::load_options(arguments[1])) == stampede::Ending::kRestart) {
      // By its path, at which an upgrade has put another program.
      stampede::or_throw(execvp(argv[0], argv), std::string("cannot run ") + argv[0]);
    }
    return 0;
  } catch (const std::exception& error) {
    stampede::log_line(error.what(), stampede::Level::kError);
    return 1;
  }
}
