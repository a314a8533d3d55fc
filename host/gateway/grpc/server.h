// A gRPC server that runs inside its caller's event loop, on one thread.
//
// A turn of that loop is receive(), whatever else the services wait for, and flush(). So all that a
// turn has produced for one connection leaves in one write.
#pragma once

#include "host/gateway/grpc/connection.h"
#include "host/gateway/grpc/socket.h"

namespace stampede::grpc {

class Server {
 public:
  // `commons` outlives it.
  explicit Server(Commons& commons);

  // `tls` may be null.
  void add_listener(Descriptor listener, TlsContext tls);

  // Readable when receive() has something to do.
  int fd() const { return epoll_.get(); }
  void receive();
  // True if the services were given more to do, so that the loop should not sleep.
  bool flush();
  void every_second();

 private:
  struct Listener {
    Descriptor socket;
    TlsContext tls;
  };
  struct Peer {
    Peer(Commons& commons, Socket accepted)
        : socket(std::move(accepted)), connection(commons, socket.fd()) {}

    Socket socket;
    Connection connection;
    bool blocked = false;  // It waits to be writable.
  };

  void watch(int operation, int fd, uint32_t events);
  void accept_from(const Listener& listener);
  // These two return false if the peer must be dropped.
  bool read(Peer& peer);
  bool write(Peer& peer);

  Commons& commons_;
  Descriptor epoll_;
  std::unordered_map<int, Listener> listeners_;
  std::unordered_map<int, Peer> peers_;
  std::vector<char> block_;
};

}  // namespace stampede::grpc
