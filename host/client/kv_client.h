// The key-value store's client. The rules of client.h on threads, callbacks and fork() apply.
//
// Each operation takes a callback as its last argument, or else returns a future. Its arguments are
// copied before it returns.
#pragma once

#include <future>

#include "host/client/watches.h"

namespace stampede {

constexpr size_t kMaxValueBytes = 3 << 19;

class KvClient {
 public:
  using Callback = std::function<void(Result<KvReply>)>;
  using Future = std::future<Result<KvReply>>;

  explicit KvClient(const ClientOptions& options, Driver driver = Driver::kOwnThread)
      : client_(options, driver) {}
  ~KvClient() { close(); }

  // Fails the operations and the watches that are still open. Not from a callback.
  void close();

  // An answer of many pages is put together first, all of it from one revision.
  void execute(const kv::Operation& operation, Callback done);
  Future execute(const kv::Operation& operation);

  template <class... Done>
  auto get(std::string_view key, Done... done) {
    return execute(kv::Range{ByteView(key)}, std::move(done)...);
  }
  template <class... Done>
  auto put(std::string_view key, std::string_view value, Done... done) {
    return execute(kv::Put{ByteView(key), ByteView(value)}, std::move(done)...);
  }
  template <class... Done>
  auto del(std::string_view key, Done... done) {
    return execute(kv::DeleteRange{ByteView(key)}, std::move(done)...);
  }
  // The keys in [begin, end).
  template <class... Done>
  auto range(std::string_view begin, std::string_view end, Done... done) {
    return execute(kv::Range{ByteView(begin), ByteView(end)}, std::move(done)...);
  }
  template <class... Done>
  auto txn(kv::Txn transaction, Done... done) {
    return execute(std::move(transaction), std::move(done)...);
  }
  template <class... Done>
  auto compact(kv::Revision revision, Done... done) {
    return execute(kv::Compact{revision}, std::move(done)...);
  }

  // A put names the reply's `lease` to tie its key to it.
  template <class... Done>
  auto grant(int64_t ttl_seconds, Done... done) {
    return execute(kv::LeaseGrant{ttl_seconds}, std::move(done)...);
  }
  template <class... Done>
  auto revoke(kv::LeaseId lease, Done... done) {
    return execute(kv::LeaseRevoke{lease}, std::move(done)...);
  }
  // Renews the lease three times in its TTL. Calls `on_end` once and stops, when the lease is gone
  // or a whole TTL has passed since the last good renewal was sent. Closing stops it too, perhaps
  // without the call.
  void keep_alive(kv::LeaseId lease, std::function<void(const Error&)> on_end);

  // Only for the thread that drives the client. Others get there with client().post().
  Watches& watches() { return watches_; }
  Client& client() { return client_; }

  // Reads every key that starts with `prefix`, in order and from one revision, holding one page in
  // memory at a time. `on_page` is called until it gets an error or a page without `more`.
  void scan(std::string_view prefix, bool keys_only, Callback on_page);

  // For Driver::kCaller: see Client.
  Micros poll(Micros max_wait_us = 0) { return client_.poll(max_wait_us); }
  int fd() const { return client_.fd(); }
  // Polls until `future` is ready.
  Result<KvReply> poll_until(Future future);

 private:
  Client client_;
  Watches watches_{client_};
};

}  // namespace stampede
