// What the etcd services stand on: one Stampede client, and the header of every response.
#pragma once

#include "enclave/wire/kv.h"
#include "host/client/client.h"
#include "host/gateway/etcd/errors.h"
#include "host/gateway/etcd/fields.h"
#include "host/gateway/grpc/call.h"

namespace stampede::etcd {

using grpc::CallPtr;
using grpc::Message;
using grpc::Writer;

// A gateway shows itself as a cluster of one member.
struct Identity {
  int64_t cluster_id = 0;
  int64_t member_id = 0;
  std::string url;
};

class Backend {
 public:
  // It gets the encoded operation and its result, which may hold the store's error.
  using Done = std::function<void(ByteView operation, const kv::Result&)>;
  using Write = std::function<void(Writer&, ByteView operation, const kv::Result&)>;
  enum class Pages : uint8_t { kAll, kFirst };

  Backend(Client& client, grpc::Commons& commons, Identity identity)
      : client_(client), commons_(commons), identity_(std::move(identity)) {}

  // If there is no result, it ends `call` with the reason. `done` runs only if `call` has not
  // ended.
  void execute(const CallPtr& call, const kv::Operation& operation, Done done,
               Pages pages = Pages::kAll);
  // Ends `call` with the store's error, or with a header and what `write` adds to it.
  void answer(const CallPtr& call, const kv::Operation& operation, Write write = {});

  // Ends `call` with a header and what write(Writer&) adds to it.
  template <class Fields>
  void reply(const CallPtr& call, kv::Revision revision, const Fields& write, size_t bytes = 0) {
    const auto response = [&](Writer& out) {
      write_header(out, revision);
      write(out);
    };
    call->send(grpc::frame_of(response, bytes));
    call->finish();
  }
  void write_header(Writer& response, kv::Revision revision);

  // Sends a read through the cluster. `done` gets false if that times out.
  void probe(std::function<void(bool has_leader)> done);

  // Serves the method at `path`, which takes one request.
  void serve(const char* path, void (*method)(Backend&, const CallPtr&, Message));

  // The highest that any header has had.
  kv::Revision newest_revision() const { return newest_revision_; }
  int64_t term() const { return static_cast<int64_t>(client_.status().view.round); }
  int64_t index() const { return static_cast<int64_t>(client_.status().seen.slot); }
  const Identity& identity() const { return identity_; }
  grpc::Commons& commons() const { return commons_; }

 private:
  struct Request;
  using RequestPtr = std::shared_ptr<Request>;

  void submit(const RequestPtr& request, Access access, Bytes operation);
  void take_first_page(const RequestPtr& request, ByteView page);
  void go_on_paging(const RequestPtr& request);

  Client& client_;
  grpc::Commons& commons_;
  const Identity identity_;
  kv::Revision newest_revision_ = 1;
};

}  // namespace stampede::etcd
