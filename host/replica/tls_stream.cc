#include "host/replica/tls_stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>

#include <array>

#include "host/replica/text.h"

namespace stampede {
namespace {

constexpr const char* kServerName = "controlplane";
constexpr size_t kMaxCredentialBytes = 16 << 10;
constexpr size_t kMaxTlsLineBytes = 4 << 20;

std::string openssl_reason() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  return reason != nullptr ? reason : "no reason is given";
}

}  // namespace

TlsIdentity::TlsIdentity(const std::string& credential, const std::string& authority)
    : context_(SSL_CTX_new(TLS_client_method()), SSL_CTX_free) {
  SSL_CTX* context = context_.get();
  STAMPEDE_CHECK(context != nullptr);
  STAMPEDE_CHECK(SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);  // A cut line is never used.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
  read_file(credential, kMaxCredentialBytes);  // OpenSSL would not say why it cannot.
  if (SSL_CTX_use_certificate_chain_file(context, credential.c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(context, credential.c_str(), SSL_FILETYPE_PEM) != 1) {
    throw std::runtime_error(credential + " does not hold a private key and its certificate");
  }
  if (SSL_CTX_load_verify_locations(context, authority.c_str(), nullptr) != 1) {
    throw std::runtime_error(authority + " is missing, or holds no certificate");
  }
}

TlsStream::TlsStream(const TlsIdentity& identity, const StreamAddress& address, Wait wait)
    : wait_(std::move(wait)),
      socket_(start_connecting(address)),
      session_(SSL_new(identity.context_.get()), SSL_free) {
  STAMPEDE_CHECK(session_ != nullptr);
  STAMPEDE_CHECK(SSL_set_fd(session_.get(), socket_.get()) == 1);
  STAMPEDE_CHECK(SSL_set1_host(session_.get(), kServerName) == 1);
  const int on = 1;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);  // Fails on a Unix socket.
  persist([this] { return SSL_connect(session_.get()); });
}

void TlsStream::write_line(std::string line) {
  line += '\n';
  persist([&] { return SSL_write(session_.get(), line.data(), static_cast<int>(line.size())); });
}

std::string TlsStream::read_line() {
  size_t end = received_.find('\n');
  while (end == std::string::npos) {
    if (received_.size() > kMaxTlsLineBytes) {
      throw std::system_error(std::make_error_code(std::errc::message_size));
    }
    std::array<char, 16 << 10> block;
    const int size = persist([&] { return SSL_read(session_.get(), block.data(), block.size()); });
    received_.append(block.data(), size);
    end = received_.find('\n', received_.size() - size);
  }
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

int TlsStream::persist(const std::function<int()>& call) {
  for (;;) {
    ERR_clear_error();
    errno = 0;
    const int result = call();
    const int cause = errno != 0 ? errno : ECONNRESET;
    if (result > 0) return result;
    const int error = SSL_get_error(session_.get(), result);
    if (error == SSL_ERROR_SSL) {
      throw std::system_error(
          std::make_error_code(std::errc::protocol_error),
          "TLS failed (" + openssl_reason() + "), so it may be another cluster's");
    }
    if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) {
      throw std::system_error(cause, std::generic_category());
    }
    wait_(socket_.get(), error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT);
  }
}

}  // namespace stampede
