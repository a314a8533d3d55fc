#include "host/gateway/grpc/server.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

namespace stampede::grpc {
namespace {

// Larger than a TLS record, so that a read leaves nothing behind that epoll cannot see.
constexpr size_t kReadBytes = 256 << 10;
constexpr int kAcceptsInTurn = 64;

}  // namespace

Server::Server(Commons& commons)
    : commons_(commons),
      epoll_(or_throw(epoll_create1(EPOLL_CLOEXEC), "cannot make an epoll set")),
      block_(kReadBytes) {}

void Server::watch(int operation, int fd, uint32_t events) {
  epoll_event event{};
  event.events = events;
  event.data.fd = fd;
  or_throw(epoll_ctl(epoll_.get(), operation, fd, &event), "cannot watch a socket");
}

void Server::add_listener(Descriptor listener, TlsContext tls) {
  const int fd = listener.get();
  watch(EPOLL_CTL_ADD, fd, EPOLLIN);
  listeners_[fd] = {std::move(listener), std::move(tls)};
}

void Server::accept_from(const Listener& listener) {
  for (int i = 0; i < kAcceptsInTurn; ++i) {
    const int fd = accept4(listener.socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
      // Out of descriptors: the others wait in the backlog until every_second() listens again.
      if (errno == EMFILE || errno == ENFILE) watch(EPOLL_CTL_MOD, listener.socket.get(), 0);
      return;
    }
    peers_.try_emplace(fd, commons_, Socket(Descriptor(fd), listener.tls));
    watch(EPOLL_CTL_ADD, fd, EPOLLIN);
  }
}

void Server::receive() {
  std::array<epoll_event, 256> events;
  const int count = epoll_wait(fd(), events.data(), events.size(), 0);
  for (int i = 0; i < count; ++i) {
    const auto peer = peers_.find(events[i].data.fd);
    if (peer == peers_.end()) {
      accept_from(listeners_.at(events[i].data.fd));
    } else if (!read(peer->second)) {
      peers_.erase(peer);
    }
  }
}

bool Server::read(Peer& peer) {
  const std::optional<size_t> size = peer.socket.read(block_.data(), block_.size());
  return size && peer.connection.receive({block_.data(), *size});
}

bool Server::write(Peer& peer) {
  bool blocked = peer.socket.read_needs_room();
  for (std::string_view bytes; !(bytes = peer.connection.output()).empty();) {
    const std::optional<size_t> size = peer.socket.write(bytes);
    if (!size) return false;
    peer.connection.sent(*size);
    blocked = *size == 0 && !peer.socket.write_needs_input();
    if (*size == 0) break;
  }
  if (std::exchange(peer.blocked, blocked) != blocked) {
    watch(EPOLL_CTL_MOD, peer.socket.fd(), blocked ? EPOLLIN | EPOLLOUT : EPOLLIN);
  }
  return !peer.connection.over();
}

bool Server::flush() {
  for (const int name : std::exchange(commons_.connections_to_flush, {})) {
    const auto peer = peers_.find(name);
    if (peer != peers_.end() && !write(peer->second)) peers_.erase(peer);
  }
  std::vector<CallPtr>& waiting = commons_.waiting_for_room;
  const auto waits = [](const CallPtr& call) { return !call->ended() && !call->has_room(); };
  const auto first_ready = std::partition(waiting.begin(), waiting.end(), waits);
  const std::vector<CallPtr> ready(first_ready, waiting.end());
  waiting.erase(first_ready, waiting.end());
  for (const CallPtr& call : ready) {
    if (!call->ended()) std::exchange(call->on_room_, nullptr)();
  }
  return !ready.empty() || !commons_.connections_to_flush.empty();
}

void Server::every_second() {
  for (const auto& listener : listeners_) watch(EPOLL_CTL_MOD, listener.first, EPOLLIN);
  for (auto peer = peers_.begin(); peer != peers_.end();) {
    peer->second.connection.age();
    peer = peer->second.connection.never_greeted() ? peers_.erase(peer) : std::next(peer);
  }
}

}  // namespace stampede::grpc
