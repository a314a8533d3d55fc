// The server's end of one HTTP/2 connection. It only turns bytes into calls and back.
#pragma once

#include <unordered_map>

#include "host/gateway/grpc/call.h"

namespace stampede::grpc {

class Connection {
 public:
  // It adds `name` to the commons' connections_to_flush whenever it has something to send.
  Connection(Commons& commons, int name);
  Connection(const Connection&) = delete;
  ~Connection();

  // False if the connection must be dropped.
  bool receive(std::string_view bytes);

  // The next bytes to send. They stay the same until sent() has taken them off.
  std::string_view output();
  void sent(size_t size) { output_sent_ += size; }
  bool over() const;

  // To be called once a second. While the server is crowded, it resets the calls whose clients have
  // stopped reading or writing halfway.
  void age();
  bool never_greeted() const;

  nghttp2_session* session() const { return session_.get(); }
  void flush_soon();

 private:
  static Callbacks callbacks();
  Call* find(int32_t stream) const;
  void on_frame(const nghttp2_frame& frame);
  void on_frame_sent(const nghttp2_frame& frame);
  void on_close(int32_t stream);

  Commons& commons_;
  const int name_;
  Session session_{nullptr, nghttp2_session_del};
  std::unordered_map<int32_t, CallPtr> calls_;
  std::string output_;
  size_t output_sent_ = 0;
  uint32_t age_seconds_ = 0;
  bool greeted_ = false;
  bool listed_ = false;
  bool failed_ = false;
};

}  // namespace stampede::grpc
