#include "host/client/kv_client.h"

#include "enclave/wire/kv_pages.h"

namespace stampede {
namespace {

// One operation, from its request to its last page.
struct Call {
  Client& client;
  Access access;
  Bytes operation;
  KvClient::Callback done;
  std::unique_ptr<kv::Pager> pager;
};

void fetch_next_page(const std::shared_ptr<Call>& call) {
  if (call->pager->done()) return call->done(to_reply(call->pager->result(), call->access));
  call->client.submit(Access::kRead, call->pager->request(), [call](Result<ByteView> page) {
    if (page) {
      call->pager->add(*page);
      return fetch_next_page(call);
    }
    Error error = page.error();
    if (call->access == Access::kWrite) {
      error.effect = Effect::kApplied;
      error.message = "the write took effect, but its result is incomplete: " + error.message;
    }
    call->done(std::move(error));
  });
}

void take_first_page(const std::shared_ptr<Call>& call, Result<ByteView> page) {
  if (!page) return call->done(page.error());
  kv::Result result;
  if (!kv::decode_result(*page, result)) return call->done(bad_reply(call->access));
  if (!kv::is_paged(result)) return call->done(to_reply(result, call->access));
  call->pager = std::make_unique<kv::Pager>(call->operation, *page);
  fetch_next_page(call);
}

void scan_from(Client& client, const kv::Range& range, KvClient::Callback on_page) {
  Bytes request = kv::encode_operation(range);
  auto take_page = [&client, request, on_page = std::move(on_page)](Result<ByteView> page) {
    if (!page) return on_page(page.error());
    kv::Result result;
    if (!kv::decode_result(*page, result)) return on_page(bad_reply(Access::kRead));
    result.more = result.pin != 0;
    Result<KvReply> reply = to_reply(result, Access::kRead);
    const bool goes_on = reply && result.more;
    on_page(std::move(reply));
    if (!goes_on) return;
    kv::Operation asked;
    STAMPEDE_CHECK(kv::decode_operation(request, asked) == kv::Error::kNone);
    scan_from(client, kv::next_page(std::get<kv::Range>(asked), result), on_page);
  };
  client.submit(Access::kRead, std::move(request), std::move(take_page));
}

}  // namespace

void KvClient::close() {
  if (client_.forked()) return;
  client_.close();
  watches_.close();
}

void KvClient::execute(const kv::Operation& operation, Callback done) {
  const Access access = kv::is_read_only(operation) ? Access::kRead : Access::kWrite;
  auto call = std::make_shared<Call>(
      Call{client_, access, kv::encode_operation(operation), std::move(done)});
  client_.submit(access, call->operation,
                 [call](Result<ByteView> page) { take_first_page(call, std::move(page)); });
}

KvClient::Future KvClient::execute(const kv::Operation& operation) {
  auto promise = std::make_shared<std::promise<Result<KvReply>>>();
  Future future = promise->get_future();
  execute(operation, [promise](Result<KvReply> reply) { promise->set_value(std::move(reply)); });
  return future;
}

void KvClient::scan(std::string_view prefix, bool keys_only, Callback on_page) {
  const Bytes end = kv::prefix_end(ByteView(prefix));
  kv::Range range{prefix_begin(ByteView(prefix)), end};
  range.keys_only = keys_only;
  scan_from(client_, range, std::move(on_page));
}

Result<KvReply> KvClient::poll_until(Future future) {
  while (future.wait_for(std::chrono::seconds(0)) != std::future_status::ready) poll(kNever);
  return future.get();
}

}  // namespace stampede
