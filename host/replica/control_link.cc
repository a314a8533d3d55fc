#include "host/replica/control_link.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <utility>

#include "host/log/log.h"
#include "host/replica/disk_export.h"
#include "host/replica/status_json.h"
#include "host/replica/text.h"

namespace stampede {
namespace {

constexpr int kSilenceMs = 10'000;  // The control plane speaks every second.
constexpr int kRedialMs = 200;
constexpr int kRedialAfterRefusalMs = 2'000;
constexpr size_t kMaxAnswerBytes = 1 << 20;

}  // namespace

ControlLink::ControlLink(const ReplicaOptions& options, const TlsIdentity& identity)
    : options_(options),
      identity_(identity),
      stop_(or_throw(eventfd(0, EFD_CLOEXEC), "cannot make an event")),
      thread_([this] {
        try {
          keep_dialling();
        } catch (const Stopped&) {
          return;
        }
      }) {}

ControlLink::~ControlLink() {
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

// A refusal is no reason to stop: a control plane that is being restored may not know us yet.
void ControlLink::keep_dialling() {
  bool was_linked = false;
  std::string last_refusal;
  for (;;) {
    int pause_ms = kRedialMs;
    try {
      TlsStream stream(identity_, options_.controlplane,
                       [this](int fd, int16_t events) { wait(fd, events); });
      stream.write_line(R"({"op":"link","version":1})");
      const std::string greeting = stream.read_line();
      if (greeting.rfind(R"({"ok")", 0) == 0) {
        was_linked = true;
        last_refusal.clear();
        serve(stream);
      }
      pause_ms = kRedialAfterRefusalMs;
      if (std::exchange(last_refusal, greeting) != greeting) {
        log_line("the control plane refuses the link: " + greeting, Level::kWarning);
      }
    } catch (const std::system_error& error) {
      if (std::exchange(was_linked, false)) {
        log_line(std::string("lost the link to the control plane: ") + error.what(),
                 Level::kWarning);
      }
    }
    ready(-1, 0, pause_ms);
  }
}

void ControlLink::serve(TlsStream& stream) {
  DiskExport disk(options_.data_dir);
  for (;;) {
    const std::string request = stream.read_line();
    if (const auto answer = disk.answer(request)) {
      stream.write_line(*answer);
    } else if (request == "ping" || request == "restart") {
      stream.write_line(outcome_json({}));  // First, since a restart ends this thread.
      if (request == "restart") kill(getpid(), kRestartSignal);
    } else {
      stream.write_line(ask_replica(request));
    }
  }
}

std::string ControlLink::ask_replica(const std::string& request) {
  try {
    LineStream replica(start_connecting(options_.control_socket), kMaxAnswerBytes);
    const std::string line = request + "\n";
    std::string_view unsent = line;
    for (replica.write_some(unsent); !unsent.empty(); replica.write_some(unsent)) {
      wait(replica.fd(), POLLOUT);
    }
    std::optional<std::string> answer;
    while (!(answer = replica.read_line())) wait(replica.fd(), POLLIN);
    return *answer;
  } catch (const std::system_error& error) {
    return outcome_json("the replica does not answer its host: " + error.code().message());
  }
}

bool ControlLink::ready(int fd, int16_t events, int timeout_ms) {
  std::array<pollfd, 2> watched{{{stop_.get(), POLLIN}, {fd, events}}};
  const int count = poll(watched.data(), watched.size(), timeout_ms);
  if (watched[0].revents != 0) throw Stopped{};
  return count != 0;
}

void ControlLink::wait(int fd, int16_t events) {
  if (!ready(fd, events, kSilenceMs)) {
    throw std::system_error(std::make_error_code(std::errc::timed_out));
  }
}

}  // namespace stampede
