// A Unix socket on which each connection asks one line and is answered with one line.
#pragma once

#include <functional>
#include <list>

#include "host/transport/poller.h"
#include "host/transport/stream_socket.h"

namespace stampede {

class ControlSocket {
 public:
  // `poller` reports `flag` whenever serve() has something to do.
  ControlSocket(std::string path, Poller& poller, Poller::Flags flag);
  ~ControlSocket();

  // Never blocks, whatever the other ends do.
  void serve(const std::function<std::string(const std::string& command)>& answer);

 private:
  const std::string path_;
  Poller& poller_;
  const Poller::Flags flag_;
  const Descriptor listener_;
  std::list<LineStream> connections_;  // Oldest first.
};

}  // namespace stampede
