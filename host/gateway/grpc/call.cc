#include "host/gateway/grpc/call.h"

#include "host/gateway/grpc/connection.h"

namespace stampede::grpc {
namespace {

constexpr size_t kRoomBytes = 256 << 10;

// A status message is printable ASCII, with all else escaped as in a URL.
std::string escaped(std::string_view message) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string text;
  for (const char letter : message) {
    const auto byte = static_cast<uint8_t>(letter);
    if (byte >= ' ' && byte <= '~' && byte != '%') {
      text += letter;
    } else {
      text += {'%', kDigits[byte >> 4], kDigits[byte & 15]};
    }
  }
  return text;
}

// Drops the `used` front of `buffer`, in time that is linear over all calls.
void trim(std::string& buffer, size_t& used) {
  if (used <= buffer.size() / 2) return;
  buffer.substr(used).swap(buffer);
  used = 0;
}

}  // namespace

void Call::take_header(std::string_view name, std::string_view value) {
  if (name == ":path") {
    const auto found = commons_.methods.find(value);
    if (found != commons_.methods.end()) {
      method_ = &found->second;
    } else {
      status_ = {Code::kUnimplemented, "unknown method " + std::string(value.substr(0, 200))};
    }
  } else if (name == "hasleader") {
    requires_leader_ = value == "true";
  }
}

void Call::begin() {
  if (method_ == nullptr) return finish({Code::kUnimplemented, status_.message});
  if (method_->many_requests) handler_ = method_->many_requests(shared_from_this());
}

void Call::take_data(std::string_view data) {
  if (ended() || (got_request_ && !handler_)) return;
  if (commons_.full()) return finish(commons_.overloaded);
  if (backlog() == 0) stalled_seconds_ = 0;  // Writing does not excuse a client from reading.
  const bool direct = input_.empty();
  if (direct) data.remove_prefix(deliver(data));
  if (data.empty() || ended()) return;
  input_.append(data);
  commons_.buffered_bytes += data.size();
  if (!direct) deliver_buffered();
}

void Call::take_end() {
  input_ended_ = true;
  deliver_buffered();
}

void Call::release() {
  if (std::exchange(held_, false)) deliver_buffered();
}

void Call::deliver_buffered() {
  if (ended()) return;
  const size_t used = deliver(std::string_view(input_).substr(input_used_));
  input_used_ += used;
  commons_.buffered_bytes -= used;
  trim(input_, input_used_);
  if (!input_ended_ || held_ || ended()) return;
  if (handler_ ? !input_.empty() : !got_request_) {
    finish({Code::kInternal, "grpc: the request is missing or cut short"});
  } else if (handler_) {
    handler_->on_last_message();
  }
}

size_t Call::deliver(std::string_view data) {
  size_t used = 0;
  while (!held_ && !ended() && data.size() - used >= kPrefixBytes) {
    const size_t length = message_length(data.substr(used));
    if (data[used] != 0) {
      finish({Code::kUnimplemented, "grpc: compressed messages are not supported"});
    } else if (length > commons_.max_message_bytes) {
      finish({Code::kResourceExhausted, "grpc: received message larger than max (" +
                                            std::to_string(length) + " vs. " +
                                            std::to_string(commons_.max_message_bytes) + ")"});
    } else if (data.size() - used - kPrefixBytes < length) {
      break;
    } else {
      dispatch(data.substr(used + kPrefixBytes, length));
      used += kPrefixBytes + length;
    }
  }
  return used;
}

void Call::dispatch(std::string_view message) {
  try {
    if (handler_) {
      handler_->on_message(message);
    } else if (!got_request_) {
      got_request_ = true;
      method_->one_request(shared_from_this(), message);
    }
  } catch (const Status& refusal) {
    finish(refusal);
  }
}

void Call::send(std::string frame) {
  if (ended()) return;
  seal_frame(frame);
  commons_.buffered_bytes += frame.size();
  if (output_.empty()) {
    output_ = std::move(frame);
  } else {
    output_ += frame;
  }
  wake_sender();
}

void Call::finish(Status status) {
  if (ended()) return;
  finished_ = true;
  status_ = std::move(status);
  if (responding_) return wake_sender();
  submit_status(true);
  connection_->flush_soon();
}

bool Call::has_room() const { return backlog() < kRoomBytes && !commons_.crowded(); }

void Call::when_room(std::function<void()> ready) {
  if (ended()) return;
  if (!on_room_) commons_.waiting_for_room.push_back(shared_from_this());
  on_room_ = std::move(ready);
}

void Call::wake_sender() {
  if (!std::exchange(responding_, true)) {
    const nghttp2_nv headers[] = {header(":status", "200"),
                                  header("content-type", "application/grpc")};
    nghttp2_data_provider provider{};
    provider.source.ptr = this;
    provider.read_callback = [](nghttp2_session*, int32_t, uint8_t* to, size_t room,
                                uint32_t* flags, nghttp2_data_source* source, void*) {
      return static_cast<Call*>(source->ptr)->fill(to, room, *flags);
    };
    nghttp2_submit_response(connection_->session(), id_, headers, std::size(headers), &provider);
  } else if (std::exchange(deferred_, false)) {
    nghttp2_session_resume_data(connection_->session(), id_);
  }
  connection_->flush_soon();
}

ssize_t Call::fill(uint8_t* to, size_t room, uint32_t& flags) {
  const size_t size = output_.copy(reinterpret_cast<char*>(to), room, output_sent_);
  output_sent_ += size;
  commons_.buffered_bytes -= size;
  stalled_seconds_ = 0;
  if (backlog() == 0 || !finished_) trim(output_, output_sent_);
  if (backlog() == 0 && finished_) {
    flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    submit_status(false);
  } else if (size == 0) {
    deferred_ = true;
    return NGHTTP2_ERR_DEFERRED;
  }
  return static_cast<ssize_t>(size);
}

void Call::submit_status(bool alone) {
  const std::string code = std::to_string(static_cast<int>(status_.code));
  const std::string message = escaped(status_.message);
  const nghttp2_nv headers[] = {header(":status", "200"),
                                header("content-type", "application/grpc"),
                                header("grpc-status", code), header("grpc-message", message)};
  const size_t count = message.empty() ? 3 : 4;
  if (alone) {
    nghttp2_submit_response(connection_->session(), id_, headers, count, nullptr);
  } else {
    nghttp2_submit_trailer(connection_->session(), id_, headers + 2, count - 2);
  }
}

void Call::close() {
  connection_ = nullptr;
  commons_.buffered_bytes -= backlog() + input_.size() - input_used_;
  std::string().swap(input_);
  std::string().swap(output_);
  input_used_ = output_sent_ = 0;
  on_room_ = nullptr;
  handler_ = nullptr;
}

}  // namespace stampede::grpc
