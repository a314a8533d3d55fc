// One gRPC call, as the service that answers it sees it. Everything runs on the server's thread.
#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "host/gateway/grpc/framing.h"

namespace stampede::grpc {

class Call;
class Connection;
using CallPtr = std::shared_ptr<Call>;

// The service's side of a call. The call keeps it until the call has ended. Throwing a Status from
// on_message() ends the call with it.
class Handler {
 public:
  virtual ~Handler() = default;

  // The bytes are valid only during the call.
  virtual void on_message(std::string_view message) = 0;
  virtual void on_last_message() {}
};

// One of the two is set.
struct Method {
  std::function<void(const CallPtr&, std::string_view request)> one_request;
  std::function<std::shared_ptr<Handler>(const CallPtr&)> many_requests;
};

// What all the calls of one server have in common.
struct Commons {
  std::map<std::string, Method, std::less<>> methods;  // By path.
  size_t max_message_bytes = 0;
  size_t max_buffered_bytes = 0;  // Past this, requests get `overloaded`.
  Status overloaded;

  size_t buffered_bytes = 0;    // Of requests not yet answered, and responses not yet sent.
  size_t unfinished_bytes = 0;  // Besides those, of responses that wait to be put together.
  std::vector<CallPtr> waiting_for_room;
  std::vector<int> connections_to_flush;

  // Streams of messages pause here, which leaves most of the buffer to other calls.
  bool crowded() const { return buffered_bytes > max_buffered_bytes / 8; }
  // A call that does not move is then in the others' way.
  bool short_of_room() const { return buffered_bytes + unfinished_bytes > max_buffered_bytes / 8; }
  bool full() const { return buffered_bytes > max_buffered_bytes; }
};

// Adds some bytes to a running total, for as long as it lives.
class Charge {
 public:
  explicit Charge(size_t& total) : total_(total) {}
  Charge(const Charge&) = delete;
  ~Charge() { set(0); }

  void set(size_t bytes) { total_ += bytes - std::exchange(bytes_, bytes); }

 private:
  size_t& total_;
  size_t bytes_ = 0;
};

class Call : public std::enable_shared_from_this<Call> {
 public:
  Call(Commons& commons, Connection& connection, int32_t id)
      : commons_(commons), connection_(&connection), id_(id) {}

  // These do nothing once the call has ended. `frame` was begun with new_frame().
  void send(std::string frame);
  void finish(Status status = {});
  bool ended() const { return connection_ == nullptr || finished_; }

  // Whether the client keeps up, and the server can buffer more for it.
  bool has_room() const;
  // Calls `ready` once there is room again, unless the call ends first. It replaces an earlier one.
  void when_room(std::function<void()> ready);

  // Between these two, further requests wait in the buffer.
  void hold() { held_ = true; }
  void release();

  // etcd's clients say in a header that a stream should end when the cluster has no leader.
  bool requires_leader() const { return requires_leader_; }

 private:
  friend class Connection;
  friend class Server;

  void take_header(std::string_view name, std::string_view value);
  void begin();
  void take_data(std::string_view data);
  void take_end();
  // Returns the bytes that it has used up.
  size_t deliver(std::string_view data);
  void deliver_buffered();
  void dispatch(std::string_view message);

  void wake_sender();
  ssize_t fill(uint8_t* to, size_t room, uint32_t& flags);
  void submit_status(bool alone);
  void close();

  size_t backlog() const { return output_.size() - output_sent_; }

  Commons& commons_;
  Connection* connection_;  // Null once the stream has closed.
  const int32_t id_;
  const Method* method_ = nullptr;
  std::shared_ptr<Handler> handler_;
  std::function<void()> on_room_;

  std::string input_;
  size_t input_used_ = 0;
  std::string output_;
  size_t output_sent_ = 0;
  Status status_;
  uint32_t stalled_seconds_ = 0;  // For which its buffered bytes have not moved.

  bool requires_leader_ = false;
  bool got_request_ = false;
  bool input_ended_ = false;
  bool held_ = false;
  bool responding_ = false;
  bool deferred_ = false;
  bool finished_ = false;
};

}  // namespace stampede::grpc
