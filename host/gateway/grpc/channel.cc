#include "host/gateway/grpc/channel.h"

#include <array>

namespace stampede::grpc {
namespace {

constexpr int kPatienceSeconds = 30;
constexpr size_t kMaxResponseBytes = 1 << 30;

Channel& channel(void* pointer) { return *static_cast<Channel*>(pointer); }

std::string address_in(const std::string& url) {
  const size_t scheme_end = url.find("://");
  const std::string rest = scheme_end == std::string::npos ? url : url.substr(scheme_end + 3);
  return rest.substr(0, rest.find('/'));
}

TlsContext tls_for(const std::string& url, const TlsFiles& files) {
  const bool has_files = !(files.certificate + files.key + files.authority).empty();
  if (url.rfind("http://", 0) == 0 && has_files) {
    throw std::runtime_error("certificates have no use with http://: say https://");
  }
  return has_files || url.rfind("https://", 0) == 0 ? client_tls(files) : nullptr;
}

}  // namespace

Callbacks Channel::callbacks() {
  Callbacks all = new_callbacks();
  nghttp2_session_callbacks_set_on_header_callback(
      all.get(), [](nghttp2_session*, const nghttp2_frame*, const uint8_t* name, size_t name_size,
                    const uint8_t* value, size_t size, uint8_t, void* user) {
        const std::string_view field = as_text(name, name_size);
        if (field == "grpc-status") channel(user).status_code_ = as_text(value, size);
        if (field == "grpc-message") channel(user).status_message_ = as_text(value, size);
        return 0;
      });
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
      all.get(),
      [](nghttp2_session*, uint8_t, int32_t, const uint8_t* data, size_t size, void* user) {
        channel(user).response_.append(as_text(data, size));
        return 0;
      });
  nghttp2_session_callbacks_set_on_stream_close_callback(
      all.get(), [](nghttp2_session*, int32_t, uint32_t, void* user) {
        channel(user).open_ = false;
        return 0;
      });
  return all;
}

Channel::Channel(const std::string& url, const TlsFiles& files)
    : address_(address_in(url)),
      tls_(tls_for(url, files)),
      socket_(Socket::connect(address_, tls_, kPatienceSeconds)) {
  nghttp2_session* session = nullptr;
  if (nghttp2_session_client_new(&session, callbacks().get(), this) != 0) throw std::bad_alloc();
  session_.reset(session);
  greet(session, 0);
}

std::string Channel::call(std::string_view path, std::string frame) {
  seal_frame(frame);
  unsent_ = frame;
  response_ = status_code_ = "";
  status_message_ = "it gave no gRPC status";
  std::vector<nghttp2_nv> headers = {header(":method", "POST"),
                                     header(":scheme", tls_ ? "https" : "http"),
                                     header(":path", path),
                                     header(":authority", address_),
                                     header("content-type", "application/grpc"),
                                     header("te", "trailers")};
  for (const auto& [name, value] : headers_) headers.push_back(header(name, value));
  nghttp2_data_provider provider{};
  provider.read_callback = [](nghttp2_session*, int32_t, uint8_t* to, size_t room, uint32_t* flags,
                              nghttp2_data_source*, void* user) {
    std::string_view& unsent = channel(user).unsent_;
    const size_t size = unsent.copy(reinterpret_cast<char*>(to), room);
    unsent.remove_prefix(size);
    if (unsent.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  };
  const int32_t stream = nghttp2_submit_request(session_.get(), nullptr, headers.data(),
                                                headers.size(), &provider, nullptr);
  if (stream < 0) fail(nghttp2_strerror(stream));
  for (open_ = true; open_;) exchange();
  if (status_code_ != "0") fail(status_message_);
  if (response_.size() < kPrefixBytes || response_[0] != 0 ||
      message_length(response_) != response_.size() - kPrefixBytes) {
    fail("its response is not one plain message");
  }
  return std::move(response_.erase(0, kPrefixBytes));
}

void Channel::exchange() {
  const auto moved = [this](std::optional<size_t> size) {
    if (!size) fail(last_socket_error());
    if (*size == 0) fail("no answer in " + std::to_string(kPatienceSeconds) + " s");
    return *size;
  };
  const uint8_t* data = nullptr;
  for (ssize_t size = 0; (size = nghttp2_session_mem_send(session_.get(), &data)) > 0;) {
    std::string_view bytes = as_text(data, static_cast<size_t>(size));
    while (!bytes.empty()) bytes.remove_prefix(moved(socket_.write(bytes)));
  }
  if (!open_) return;
  if (nghttp2_session_want_read(session_.get()) == 0) fail("it does not speak gRPC");
  std::array<uint8_t, 1 << 16> block;
  const size_t size = moved(socket_.read(reinterpret_cast<char*>(block.data()), block.size()));
  if (nghttp2_session_mem_recv(session_.get(), block.data(), size) < 0) {
    fail("it does not speak gRPC");
  }
  if (response_.size() > kMaxResponseBytes) fail("its response is over 1 GiB");
}

void Channel::fail(const std::string& reason) const {
  throw std::runtime_error("a call to " + address_ + " failed: " + reason);
}

}  // namespace stampede::grpc
