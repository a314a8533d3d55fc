#include "host/transport/control_socket.h"

#include <sys/socket.h>

namespace stampede {
namespace {

constexpr size_t kMaxConnections = 32;
constexpr size_t kMaxCommandBytes = 129 << 10;  // A directive, in hexadecimal.

}  // namespace

ControlSocket::ControlSocket(std::string path, Poller& poller, Poller::Flags flag)
    : path_(std::move(path)), poller_(poller), flag_(flag), listener_(listen_privately(path_)) {
  poller_.watch(listener_.get(), flag_);
}

ControlSocket::~ControlSocket() { unlink(path_.c_str()); }

void ControlSocket::serve(const std::function<std::string(const std::string& command)>& answer) {
  Descriptor accepted(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (accepted.get() >= 0) {
    if (connections_.size() == kMaxConnections) connections_.pop_front();
    poller_.watch(accepted.get(), flag_);
    connections_.emplace_back(std::move(accepted), kMaxCommandBytes);
  }
  connections_.remove_if([&](LineStream& connection) {
    try {
      const std::optional<std::string> command = connection.read_line();
      if (!command) return false;
      const std::string line = answer(*command) + "\n";
      std::string_view unsent = line;
      connection.write_some(unsent);  // An answer is far smaller than a socket's buffer.
    } catch (const std::system_error&) {
      // The other end has gone, or is not speaking in lines.
    }
    return true;
  });
}

}  // namespace stampede
