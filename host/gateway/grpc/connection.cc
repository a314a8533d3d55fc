#include "host/gateway/grpc/connection.h"

namespace stampede::grpc {
namespace {

constexpr uint32_t kMaxCalls = 1 << 16;
constexpr size_t kWriteBytes = 64 << 10;
constexpr uint32_t kGreetingSeconds = 20;
constexpr uint32_t kStallSeconds = 5;

Connection& self(void* pointer) { return *static_cast<Connection*>(pointer); }

bool is_request(const nghttp2_frame& frame) {
  return frame.hd.type == NGHTTP2_HEADERS && frame.headers.cat == NGHTTP2_HCAT_REQUEST;
}

bool ends_stream(const nghttp2_frame& frame) {
  return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
         (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

}  // namespace

Callbacks Connection::callbacks() {
  Callbacks all = new_callbacks();
  nghttp2_session_callbacks_set_on_begin_headers_callback(
      all.get(), [](nghttp2_session* session, const nghttp2_frame* frame, void* user) {
        if (!is_request(*frame)) return 0;
        const int32_t id = frame->hd.stream_id;
        CallPtr& call = self(user).calls_[id];
        call = std::make_shared<Call>(self(user).commons_, self(user), id);
        return nghttp2_session_set_stream_user_data(session, id, call.get());
      });
  nghttp2_session_callbacks_set_on_header_callback(
      all.get(), [](nghttp2_session*, const nghttp2_frame* frame, const uint8_t* name,
                    size_t name_size, const uint8_t* value, size_t size, uint8_t, void* user) {
        Call* call = is_request(*frame) ? self(user).find(frame->hd.stream_id) : nullptr;
        if (call != nullptr) call->take_header(as_text(name, name_size), as_text(value, size));
        return 0;
      });
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
      all.get(),
      [](nghttp2_session*, uint8_t, int32_t id, const uint8_t* data, size_t size, void* user) {
        if (Call* call = self(user).find(id)) call->take_data(as_text(data, size));
        return 0;
      });
  nghttp2_session_callbacks_set_on_frame_recv_callback(
      all.get(), [](nghttp2_session*, const nghttp2_frame* frame, void* user) {
        self(user).on_frame(*frame);
        return 0;
      });
  nghttp2_session_callbacks_set_on_frame_send_callback(
      all.get(), [](nghttp2_session*, const nghttp2_frame* frame, void* user) {
        self(user).on_frame_sent(*frame);
        return 0;
      });
  nghttp2_session_callbacks_set_on_stream_close_callback(
      all.get(), [](nghttp2_session*, int32_t id, uint32_t, void* user) {
        self(user).on_close(id);
        return 0;
      });
  return all;
}

Connection::Connection(Commons& commons, int name) : commons_(commons), name_(name) {
  nghttp2_option* options = nullptr;
  if (nghttp2_option_new(&options) != 0) throw std::bad_alloc();
  nghttp2_option_set_no_closed_streams(options, 1);
  // Older Go clients put a socket's path in :authority, which HTTP's rules forbid.
  nghttp2_option_set_no_http_messaging(options, 1);
  // A client may well cancel all its calls at once, which the default takes for an attack.
  nghttp2_option_set_stream_reset_rate_limit(options, kMaxCalls, kMaxCalls);
  nghttp2_session* session = nullptr;
  const int error = nghttp2_session_server_new2(&session, callbacks().get(), this, options);
  nghttp2_option_del(options);
  if (error != 0) throw std::bad_alloc();
  session_.reset(session);
  greet(session, kMaxCalls);
}

Connection::~Connection() {
  for (const auto& entry : calls_) entry.second->close();
}

Call* Connection::find(int32_t stream) const {
  return static_cast<Call*>(nghttp2_session_get_stream_user_data(session(), stream));
}

void Connection::on_frame(const nghttp2_frame& frame) {
  greeted_ = true;
  Call* call = find(frame.hd.stream_id);
  if (call == nullptr) return;
  if (is_request(frame)) call->begin();
  if (ends_stream(frame)) call->take_end();
}

// Once the status has left, a client that is still sending may stop.
void Connection::on_frame_sent(const nghttp2_frame& frame) {
  const int32_t id = frame.hd.stream_id;
  if (ends_stream(frame) && nghttp2_session_get_stream_remote_close(session(), id) == 0) {
    nghttp2_submit_rst_stream(session(), NGHTTP2_FLAG_NONE, id, NGHTTP2_NO_ERROR);
  }
}

void Connection::on_close(int32_t stream) {
  if (const auto entry = calls_.extract(stream)) entry.mapped()->close();
}

bool Connection::receive(std::string_view bytes) {
  flush_soon();
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  return nghttp2_session_mem_recv(session(), data, bytes.size()) >= 0;
}

void Connection::flush_soon() {
  if (!std::exchange(listed_, true)) commons_.connections_to_flush.push_back(name_);
}

std::string_view Connection::output() {
  listed_ = false;
  if (output_sent_ < output_.size()) return std::string_view(output_).substr(output_sent_);
  output_.clear();
  output_sent_ = 0;
  while (!failed_ && output_.size() < kWriteBytes) {
    const uint8_t* data = nullptr;
    const ssize_t size = nghttp2_session_mem_send(session(), &data);
    failed_ = size < 0;
    if (size <= 0) break;
    output_.append(as_text(data, static_cast<size_t>(size)));
  }
  return output_;
}

bool Connection::over() const {
  return failed_ || (output_.empty() && nghttp2_session_want_read(session()) == 0 &&
                     nghttp2_session_want_write(session()) == 0);
}

bool Connection::never_greeted() const { return !greeted_ && age_seconds_ > kGreetingSeconds; }

void Connection::age() {
  ++age_seconds_;
  if (output_.empty()) output_.shrink_to_fit();
  if (!commons_.short_of_room()) return;
  for (const auto& entry : calls_) {
    Call& call = *entry.second;
    const bool holds_bytes = call.backlog() != 0 || (!call.input_.empty() && !call.held_);
    if (!holds_bytes || ++call.stalled_seconds_ <= kStallSeconds) continue;
    // A reset cannot leave through a blocked socket, so only dropping it all frees the bytes.
    failed_ |= !output_.empty();
    // etcd's clients take this code as a reason to resume their watches on a new stream.
    nghttp2_submit_rst_stream(session(), NGHTTP2_FLAG_NONE, call.id_, NGHTTP2_INTERNAL_ERROR);
    flush_soon();
  }
}

}  // namespace stampede::grpc
