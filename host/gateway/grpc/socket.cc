#include "host/gateway/grpc/socket.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <charconv>
#include <cstring>

#include "host/transport/stream_socket.h"

namespace stampede::grpc {
namespace {

constexpr unsigned char kHttp2[] = {2, 'h', '2'};

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

void require(bool done, const std::string& what) {
  if (!done) throw std::runtime_error(what + ": " + last_socket_error());
}

TlsContext make_tls(const SSL_METHOD* method, const TlsFiles& files) {
  TlsContext context(SSL_CTX_new(method), SSL_CTX_free);
  SSL_CTX* tls = context.get();
  require(tls != nullptr, "cannot set up TLS");
  SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
  SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                            SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_verify(tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  require((files.authority.empty() ? SSL_CTX_set_default_verify_paths(tls)
                                   : SSL_CTX_load_verify_file(tls, files.authority.c_str())) == 1,
          "cannot use the authority in " + files.authority);
  if (files.certificate.empty() && files.key.empty()) return context;
  require(SSL_CTX_use_certificate_chain_file(tls, files.certificate.c_str()) == 1,
          "cannot use the certificate in " + files.certificate);
  require(SSL_CTX_use_PrivateKey_file(tls, files.key.c_str(), SSL_FILETYPE_PEM) == 1 &&
              SSL_CTX_check_private_key(tls) == 1,
          "cannot use the key in " + files.key);
  return context;
}

int choose_http2(SSL* /*tls*/, const unsigned char** chosen, unsigned char* size,
                 const unsigned char* offered, unsigned offered_size, void* /*unused*/) {
  const int outcome = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, kHttp2,
                                            sizeof kHttp2, offered, offered_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

std::string host_of(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  const bool bracketed = host.size() > 2 && host.front() == '[' && host.back() == ']';
  return bracketed ? host.substr(1, host.size() - 2) : host;
}

Addresses resolve(const std::string& address) {
  const std::string port = address.substr(address.rfind(':') + 1);
  const char* end = port.data() + port.size();
  uint16_t number = 0;
  if (port == address || std::from_chars(port.data(), end, number).ptr != end || number == 0) {
    throw std::runtime_error("'" + address + "' is not HOST:PORT");
  }
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host_of(address).c_str(), port.c_str(), &hints, &found)) {
    throw std::runtime_error("cannot resolve " + address + ": " + gai_strerror(error));
  }
  return {found, freeaddrinfo};
}

bool is_loopback(const sockaddr* address) {
  if (address->sa_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr);
  }
  const in_addr ip = reinterpret_cast<const sockaddr_in*>(address)->sin_addr;
  return ntohl(ip.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

template <class Value>
void set_option(const Descriptor& socket, int level, int name, Value value) {
  or_throw(setsockopt(socket.get(), level, name, &value, sizeof value), "cannot set up a socket");
}

// Accepted sockets inherit these options from their listener.
Descriptor open_tcp(const addrinfo& address, int flags) {
  Descriptor opened(or_throw(socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC | flags, 0),
                             "cannot open a socket"));
  set_option(opened, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(opened, SOL_SOCKET, SO_KEEPALIVE, 1);
  return opened;
}

std::optional<size_t> plain_outcome(ssize_t result) {
  if (result > 0) return static_cast<size_t>(result);
  if (result == 0) errno = ECONNRESET;
  return errno == EAGAIN || errno == EINTR ? std::optional<size_t>(0) : std::nullopt;
}

}  // namespace

std::string last_socket_error() {
  const auto error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return std::strerror(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return error != 0 && reason != nullptr ? reason : std::strerror(errno);
}

TlsContext server_tls(const TlsFiles& files) {
  if (files.certificate.empty() || files.key.empty() || files.authority.empty()) {
    throw std::runtime_error(
        "TCP needs mutual TLS: give --cert, --key and --ca, or --plain for loopback");
  }
  TlsContext context = make_tls(TLS_server_method(), files);
  SSL_CTX_set_alpn_select_cb(context.get(), choose_http2, nullptr);
  // No resumption, so that every connection shows a certificate that is valid now.
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context.get(), 0);
  return context;
}

TlsContext client_tls(const TlsFiles& files) {
  TlsContext context = make_tls(TLS_client_method(), files);
  require(SSL_CTX_set_alpn_protos(context.get(), kHttp2, sizeof kHttp2) == 0, "cannot set up TLS");
  return context;
}

Descriptor listen_tcp(const std::string& address, bool loopback_only) {
  const Addresses found = resolve(address);
  if (loopback_only && !is_loopback(found->ai_addr)) {
    throw std::runtime_error("--plain is only for loopback, which " + address + " is not");
  }
  Descriptor listener = open_tcp(*found, SOCK_NONBLOCK);
  set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  const std::string what = "cannot listen on " + address;
  or_throw(bind(listener.get(), found->ai_addr, found->ai_addrlen), what);
  or_throw(listen(listener.get(), SOMAXCONN), what);
  return listener;
}

Descriptor listen_unix(const std::string& path) {
  try {
    start_connecting(path);
  } catch (const std::system_error& error) {
    if (error.code().value() != EAGAIN) return listen_privately(path);
  }
  throw std::runtime_error("another server listens on " + path + ": choose another --socket");
}

Socket::Socket(Descriptor descriptor, const TlsContext& tls)
    : descriptor_(std::move(descriptor)), tls_(nullptr, SSL_free) {
  if (!tls) return;
  tls_.reset(SSL_new(tls.get()));
  require(tls_ && SSL_set_fd(tls_.get(), fd()) == 1, "cannot set up TLS");
  SSL_set_accept_state(tls_.get());
}

Socket Socket::connect(const std::string& address, const TlsContext& tls, int patience_s) {
  const std::string what = "cannot connect to " + address;
  const Addresses found = resolve(address);
  int failure = 0;
  for (const addrinfo* each = found.get(); each != nullptr; each = each->ai_next) {
    Descriptor descriptor = open_tcp(*each, 0);
    for (const int name : {SO_RCVTIMEO, SO_SNDTIMEO}) {
      set_option(descriptor, SOL_SOCKET, name, timeval{patience_s, 0});
    }
    if (::connect(descriptor.get(), each->ai_addr, each->ai_addrlen) < 0) {
      failure = errno == EINPROGRESS ? ETIMEDOUT : errno;
      continue;
    }
    Socket socket(std::move(descriptor), tls);
    if (SSL* session = socket.tls_.get()) {
      const std::string host = host_of(address);
      SSL_set_connect_state(session);
      require(SSL_set1_host(session, host.c_str()) == 1 &&
                  SSL_set_tlsext_host_name(session, host.c_str()) == 1 && SSL_connect(session) == 1,
              what);
    }
    return socket;
  }
  throw std::system_error(failure, std::generic_category(), what);
}

std::optional<size_t> Socket::read(char* to, size_t size) {
  if (!tls_) return plain_outcome(recv(fd(), to, size, 0));
  ERR_clear_error();
  return tls_outcome(SSL_read(tls_.get(), to, static_cast<int>(size)));
}

std::optional<size_t> Socket::write(std::string_view bytes) {
  if (!tls_) return plain_outcome(send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
  ERR_clear_error();
  return tls_outcome(SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size())));
}

bool Socket::read_needs_room() const { return tls_ && SSL_want_write(tls_.get()); }

bool Socket::write_needs_input() const { return tls_ && SSL_want_read(tls_.get()); }

std::optional<size_t> Socket::tls_outcome(int result) {
  if (result > 0) return static_cast<size_t>(result);
  const int error = SSL_get_error(tls_.get(), result);
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return 0;
  return std::nullopt;
}

}  // namespace stampede::grpc
