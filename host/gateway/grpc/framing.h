// What gRPC adds to HTTP/2: a prefix on each message, and a status at the end of each call.
#pragma once

#include <arpa/inet.h>
#include <nghttp2/nghttp2.h>

#include <cstring>
#include <memory>
#include <string>

namespace stampede::grpc {

enum class Code : uint8_t {
  kOk = 0,
  kInvalidArgument = 3,
  kNotFound = 5,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kOutOfRange = 11,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
  kDataLoss = 15,
};

struct Status {
  Code code = Code::kOk;
  std::string message;

  bool ok() const { return code == Code::kOk; }
};

// A byte that says whether the message is compressed, and then its length.
constexpr size_t kPrefixBytes = 5;

// Room for the prefix. The message is appended, and seal_frame() fills the prefix in.
inline std::string new_frame() { return std::string(kPrefixBytes, '\0'); }

inline void seal_frame(std::string& frame) {
  const uint32_t length = htonl(static_cast<uint32_t>(frame.size() - kPrefixBytes));
  std::memcpy(&frame[1], &length, sizeof length);
}

// `frame` holds at least a prefix.
inline size_t message_length(std::string_view frame) {
  uint32_t length = 0;
  std::memcpy(&length, &frame[1], sizeof length);
  return ntohl(length);
}

using Session = std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)>;
using Callbacks = std::unique_ptr<nghttp2_session_callbacks, void (*)(nghttp2_session_callbacks*)>;

inline Callbacks new_callbacks() {
  nghttp2_session_callbacks* callbacks = nullptr;
  if (nghttp2_session_callbacks_new(&callbacks) != 0) throw std::bad_alloc();
  return {callbacks, nghttp2_session_callbacks_del};
}

inline nghttp2_nv header(std::string_view name, std::string_view value) {
  auto bytes = [](std::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

inline std::string_view as_text(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// Sends the first settings. The windows are wide, for each side takes in what arrives at once.
inline void greet(nghttp2_session* session, uint32_t max_streams) {
  constexpr int32_t kWindowBytes = 1 << 24;
  const nghttp2_settings_entry settings[] = {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, max_streams},
                                             {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kWindowBytes}};
  nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings, std::size(settings));
  nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, kWindowBytes);
}

}  // namespace stampede::grpc
