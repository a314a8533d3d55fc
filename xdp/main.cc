// stampede-sequencer: holds a sequencer's data path, and takes its groups from a control socket.

#include <sched.h>
#include <sys/resource.h>

#include "host/program.h"
#include "host/transport/control_socket.h"
#include "xdp/bench.h"
#include "xdp/commands.h"
#include "xdp/software_path.h"
#include "xdp/xdp_path.h"

namespace stampede {
namespace {

constexpr Poller::Flags kCommands = 1;
constexpr Poller::Flags kPackets = 2;

[[noreturn]] void serve(const std::string& socket_path, Poller& poller, DataPath& path,
                        const std::function<void()>& relay) {
  Sequencer sequencer(path);
  ControlSocket control(socket_path, poller, kCommands);
  for (;;) {
    const Poller::Flags ready = poller.wait(0, kNever);
    if ((ready & kPackets) != 0) relay();
    if ((ready & kCommands) != 0) {
      control.serve([&](const std::string& request) { return run_command(sequencer, request); });
    }
  }
}

[[noreturn]] void serve_software(const std::string& socket_path) {
  // A sender that shares our CPU then finishes its batch before we wake.
  const sched_param priority{};
  sched_setscheduler(0, SCHED_BATCH, &priority);
  Poller poller;
  SoftwarePath path(poller, kPackets);
  serve(socket_path, poller, path, [&] { path.relay(); });
}

[[noreturn]] void serve_xdp(const std::string& socket_path, const std::vector<std::string>& links) {
  Poller poller;
  XdpPath path;
  for (const std::string& link : links) path.attach(link);
  serve(socket_path, poller, path, {});
}

// A group can take a descriptor, and the usual soft limit is below STAMPEDE_MAX_GROUPS of them.
void allow_all_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void run(const std::vector<std::string>& words) {
  allow_all_descriptors();
  if (words.size() == 2 && words[0] == "software") serve_software(words[1]);
  if (words.size() > 2 && words[0] == "xdp") serve_xdp(words[1], {words.begin() + 2, words.end()});
  if (words.size() == 1 && words[0] == "bench") return print_xdp_benchmark();
  throw std::invalid_argument("usage: xdp SOCKET INTERFACE... | software SOCKET | bench");
}

}  // namespace
}  // namespace stampede

int main(int argc, char** argv) {
  return stampede::run_program("stampede-sequencer", argc, argv, stampede::run);
}
