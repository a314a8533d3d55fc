// Lines to and from the control plane, over TLS 1.3 with a certificate at each end.
#pragma once

#include <functional>
#include <memory>

#include "host/transport/stream_socket.h"

struct ssl_ctx_st;
struct ssl_st;

namespace stampede {

// This host's certificate, and the one authority that it trusts. Any thread may dial with it.
class TlsIdentity {
 public:
  // From PEM files. Throws std::runtime_error.
  TlsIdentity(const std::string& credential, const std::string& authority);

 private:
  friend class TlsStream;
  std::shared_ptr<ssl_ctx_st> context_;
};

// Failures throw std::system_error, and are worth another try: anyone on the way can cause them.
class TlsStream {
 public:
  // Called when the socket is not ready for these poll() events. It throws to give up.
  using Wait = std::function<void(int fd, int16_t events)>;

  TlsStream(const TlsIdentity& identity, const StreamAddress& address, Wait wait);

  void write_line(std::string line);
  std::string read_line();

 private:
  // Repeats a call of OpenSSL's until it gets somewhere, and returns its result.
  int persist(const std::function<int()>& call);

  const Wait wait_;
  const Descriptor socket_;
  const std::shared_ptr<ssl_st> session_;
  std::string received_;
};

}  // namespace stampede
