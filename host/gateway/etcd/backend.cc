#include "host/gateway/etcd/backend.h"

#include "enclave/wire/kv_pages.h"

namespace stampede::etcd {

// One operation, from its request to its last page. What it holds counts as buffered.
struct Backend::Request {
  Request(grpc::Commons& commons, CallPtr call, const kv::Operation& operation, Pages pages)
      : call(std::move(call)),
        operation(kv::encode_operation(operation)),
        access(kv::is_read_only(operation) ? Access::kRead : Access::kWrite),
        pages(pages),
        charge(commons.buffered_bytes) {}

  // The status of a write that has been applied must not say that nothing happened.
  void fail(grpc::Status status) const {
    call->finish(pager && access == Access::kWrite ? timed_out() : std::move(status));
  }

  const CallPtr call;
  const Bytes operation;
  const Access access;
  const Pages pages;
  Done done;
  std::unique_ptr<kv::Pager> pager;
  grpc::Charge charge;
};

void Backend::execute(const CallPtr& call, const kv::Operation& operation, Done done, Pages pages) {
  const auto request = std::make_shared<Request>(commons_, call, operation, pages);
  request->done = std::move(done);
  request->charge.set(request->operation.size());
  submit(request, request->access, request->operation);
}

void Backend::submit(const RequestPtr& request, Access access, Bytes operation) {
  client_.submit(access, std::move(operation), [this, request](Result<ByteView> page) {
    if (request->call->ended()) return;
    if (!page) return request->fail(status_of(page.error()));
    if (request->access == Access::kRead && commons_.full()) {
      return request->fail(too_many_requests());
    }
    if (!request->pager) return take_first_page(request, *page);
    request->pager->add(*page);
    go_on_paging(request);
  });
}

void Backend::take_first_page(const RequestPtr& request, ByteView page) {
  kv::Result result;
  if (!kv::decode_result(page, result)) {
    return request->fail({grpc::Code::kInternal, "the reply is not one of the key-value store's"});
  }
  if (request->pages == Pages::kFirst || !kv::is_paged(result)) {
    return request->done(request->operation, result);
  }
  request->pager = std::make_unique<kv::Pager>(request->operation, page);
  go_on_paging(request);
}

void Backend::go_on_paging(const RequestPtr& request) {
  const kv::Pager& pager = *request->pager;
  if (pager.done()) return request->done(request->operation, pager.result());
  request->charge.set(request->operation.size() + pager.size());
  const size_t limit = commons_.max_buffered_bytes / 2;
  if (pager.size() > limit) {
    return request->fail(
        {grpc::Code::kResourceExhausted, "grpc: trying to send message larger than max (" +
                                             std::to_string(pager.size()) + " vs. " +
                                             std::to_string(limit) + ")"});
  }
  if (commons_.full()) return request->fail(too_many_requests());
  submit(request, Access::kRead, pager.request());
}

void Backend::answer(const CallPtr& call, const kv::Operation& operation, Write write) {
  auto respond = [this, call, write = std::move(write)](ByteView asked, const kv::Result& result) {
    if (result.error != kv::Error::kNone) return call->finish(status_of(result.error));
    const auto fields = [&](Writer& out) {
      if (write) write(out, asked, result);
    };
    reply(call, result.revision, fields, result.items.size() + result.items.size() / 4);
  };
  execute(call, operation, std::move(respond));
}

void Backend::write_header(Writer& response, kv::Revision revision) {
  newest_revision_ = std::max(newest_revision_, revision);
  Writer header(response, field::kHeader);
  header.integer(field::Header::kClusterId, identity_.cluster_id);
  header.integer(field::Header::kMemberId, identity_.member_id);
  header.integer(field::Header::kRevision, revision);
  header.integer(field::Header::kTerm, term());
}

void Backend::probe(std::function<void(bool has_leader)> done) {
  client_.submit(Access::kRead, kv::encode_operation(kv::Status{}),
                 [done = std::move(done)](const Result<ByteView>& answer) {
                   done(answer || answer.error().cause == Cause::kOverloaded);
                 });
}

void Backend::serve(const char* path, void (*method)(Backend&, const CallPtr&, Message)) {
  commons_.methods[path].one_request = [this, method](const CallPtr& call, std::string_view bytes) {
    method(*this, call, Message(bytes));
  };
}

}  // namespace stampede::etcd
