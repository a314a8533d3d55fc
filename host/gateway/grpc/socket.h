// Stream sockets, plain or under TLS. What sets one up throws std::runtime_error, with a line for
// the user.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <optional>
#include <string_view>

#include "host/transport/descriptor.h"

namespace stampede::grpc {

// Paths of PEM files.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string authority;  // What the peer's certificate must be signed by.
};

using TlsContext = std::shared_ptr<SSL_CTX>;

// It accepts only clients with a certificate from the authority.
TlsContext server_tls(const TlsFiles& files);
// Without an authority it trusts the system's. Its own certificate is optional.
TlsContext client_tls(const TlsFiles& files);

// `address` is HOST:PORT or [HOST]:PORT.
Descriptor listen_tcp(const std::string& address, bool loopback_only);
// For this user alone. It refuses a path where another server still listens.
Descriptor listen_unix(const std::string& path);

class Socket {
 public:
  // Of a descriptor that a listener accepted. `tls` may be null.
  Socket(Descriptor descriptor, const TlsContext& tls);
  // A socket whose calls wait, for up to `patience_s` each.
  static Socket connect(const std::string& address, const TlsContext& tls, int patience_s);

  // The bytes moved, which are 0 if it would have to wait. Null once the connection has ended.
  std::optional<size_t> read(char* to, size_t size);
  std::optional<size_t> write(std::string_view bytes);

  // During a TLS handshake a read may have to wait until it can write, and a write until it can
  // read. These tell of the last call.
  bool read_needs_room() const;
  bool write_needs_input() const;
  int fd() const { return descriptor_.get(); }

 private:
  std::optional<size_t> tls_outcome(int result);

  Descriptor descriptor_;
  std::unique_ptr<SSL, void (*)(SSL*)> tls_;
};

// Why the last call on a TLS socket failed, or else the system's reason.
std::string last_socket_error();

}  // namespace stampede::grpc
