// A gRPC client for one call at a time, with one request and one response. It blocks.
#pragma once

#include <vector>

#include "host/gateway/grpc/framing.h"
#include "host/gateway/grpc/socket.h"

namespace stampede::grpc {

class Channel {
 public:
  // `url` is [http://|https://]HOST:PORT. Without a scheme it uses TLS if any file is named.
  Channel(const std::string& url, const TlsFiles& files);
  Channel(const Channel&) = delete;

  // For every later call.
  void add_header(std::string name, std::string value) {
    headers_.emplace_back(std::move(name), std::move(value));
  }

  // `frame` was begun with new_frame(). Returns the response. Throws std::runtime_error, with a
  // line for the user.
  std::string call(std::string_view path, std::string frame);

 private:
  static Callbacks callbacks();
  void exchange();
  [[noreturn]] void fail(const std::string& reason) const;

  const std::string address_;
  const TlsContext tls_;
  Socket socket_;
  Session session_{nullptr, nghttp2_session_del};
  std::vector<std::pair<std::string, std::string>> headers_;

  // Of the call under way.
  std::string_view unsent_;
  std::string response_;
  std::string status_code_;
  std::string status_message_;
  bool open_ = false;
};

}  // namespace stampede::grpc
