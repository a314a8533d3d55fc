#include "host/transport/stream_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <filesystem>

namespace stampede {
namespace {

[[noreturn]] void fail(std::errc error) { throw std::system_error(std::make_error_code(error)); }

Descriptor open_socket(int family) {
  return Descriptor(or_throw(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                             "cannot open a socket"));
}

// A socket's address holds only 107 bytes of path, so the directory is named by a descriptor.
void call_with_path(decltype(&connect) call, const Descriptor& socket,
                    const std::filesystem::path& path, const std::string& what) {
  const Descriptor directory(
      or_throw(open((path.parent_path() / ".").c_str(), O_PATH | O_CLOEXEC), what));
  const std::string name =
      "/proc/self/fd/" + std::to_string(directory.get()) + "/" + path.filename().string();
  sockaddr_un address{AF_UNIX};
  if (name.copy(address.sun_path, sizeof address.sun_path - 1) < name.size()) {
    throw std::system_error(std::make_error_code(std::errc::filename_too_long), what);
  }
  or_throw(call(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), what);
}

}  // namespace

Descriptor start_connecting(const StreamAddress& address) {
  if (const auto* path = std::get_if<std::string>(&address)) {
    Descriptor socket = open_socket(AF_UNIX);
    call_with_path(connect, socket, *path, *path);
    return socket;
  }
  const auto& remote = std::get<UdpAddress>(address);
  const sockaddr_in to = remote.to_socket();
  Descriptor socket = open_socket(AF_INET);
  const int result = connect(socket.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to);
  if (errno != EINPROGRESS) or_throw(result, remote.text());
  return socket;
}

Descriptor listen_privately(const std::string& path) {
  const std::string what = "cannot listen on " + path;
  std::error_code ignored;
  if (std::filesystem::is_socket(path, ignored)) unlink(path.c_str());
  Descriptor socket = open_socket(AF_UNIX);
  or_throw(fchmod(socket.get(), S_IRUSR | S_IWUSR), what);  // bind() gives the file this mode.
  call_with_path(bind, socket, path, what);
  or_throw(listen(socket.get(), SOMAXCONN), what);
  return socket;
}

std::optional<std::string> LineStream::read_line() {
  size_t end = received_.find('\n');
  while (end == std::string::npos) {
    if (received_.size() > max_line_bytes_) fail(std::errc::message_size);
    std::array<char, 4096> block;
    const ssize_t size = recv(fd(), block.data(), block.size(), 0);
    if (size < 0 && errno == EAGAIN) return std::nullopt;
    if (or_throw(size, "cannot receive") == 0) fail(std::errc::connection_reset);
    received_.append(block.data(), size);
    end = received_.find('\n', received_.size() - size);
  }
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  if (!line.empty() && line.back() == '\r') line.pop_back();
  return line;
}

void LineStream::write_some(std::string_view& text) {
  const ssize_t size = send(fd(), text.data(), text.size(), MSG_NOSIGNAL);
  if (size >= 0 || errno != EAGAIN) text.remove_prefix(or_throw(size, "cannot send"));
}

}  // namespace stampede
