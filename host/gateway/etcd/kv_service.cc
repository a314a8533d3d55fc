#include "enclave/wire/kv_pages.h"
#include "host/gateway/etcd/kv_messages.h"
#include "host/gateway/etcd/services.h"

namespace stampede::etcd {
namespace {

// For an operation that the store has answered, and so could decode.
kv::Operation decoded(ByteView encoded) {
  kv::Operation operation;
  STAMPEDE_CHECK(kv::decode_operation(encoded, operation) == kv::Error::kNone);
  return operation;
}

// Sends a range a page at a time, and reads the next only when the client has room for it.
class RangeStream : public std::enable_shared_from_this<RangeStream> {
 public:
  RangeStream(Backend& backend, CallPtr call) : backend_(backend), call_(std::move(call)) {}

  void read(const kv::Operation& range) {
    auto take = [self = shared_from_this()](ByteView asked, const kv::Result& page) {
      self->take(std::get<kv::Range>(decoded(asked)), page);
    };
    backend_.execute(call_, range, std::move(take), Backend::Pages::kFirst);
  }

 private:
  void take(const kv::Range& range, const kv::Result& page) {
    if (page.error != kv::Error::kNone) return call_->finish(status_of(page.error));
    if (revision_ == 0) revision_ = page.revision;
    count_ += page.count;
    call_->send(grpc::frame_of([&](Writer& out) { write(out, range, page); }, page.items.size()));
    if (page.pin == 0) return call_->finish();
    next_ = kv::encode_operation(kv::next_page(range, page));
    call_->when_room([self = shared_from_this()] { self->read(decoded(self->next_)); });
  }

  void write(Writer& out, const kv::Range& range, const kv::Result& page) {
    using F = field::RangeResponse;
    Writer part(out, field::RangeStreamResponse::kRange);
    kv::for_each_item(page.items, [&](kv::KeyValue item) {
      if (!shows_leases(range)) item.lease = 0;
      if (range.limit <= 0 || sent_++ < range.limit) write_item(part, F::kItems, item);
    });
    if (page.pin != 0) return;
    backend_.write_header(part, revision_);
    part.flag(F::kMore, !range.count_only && range.limit > 0 && count_ > range.limit);
    part.integer(F::kCount, count_);
  }

  Backend& backend_;
  const CallPtr call_;
  Bytes next_;
  kv::Revision revision_ = 0;
  int64_t count_ = 0;
  int64_t sent_ = 0;
};

template <auto Read>
void answer(Backend& backend, const CallPtr& call, Message request) {
  backend.answer(call, Read(request), [](Writer& out, ByteView asked, const kv::Result& result) {
    write_response(out, decoded(asked), result);
  });
}

void compact(Backend& backend, const CallPtr& call, Message request) {
  backend.answer(call, kv::Compact{request.integer(field::CompactRequest::kRevision)});
}

void stream_range(Backend& backend, const CallPtr& call, Message request) {
  const kv::Range range = read_range(request);
  checked(range);
  if (!kv::in_key_order(range)) {
    throw grpc::Status{grpc::Code::kUnimplemented,
                       "RangeStream does not support custom sort orders"};
  }
  if ((range.min_mod | range.max_mod | range.min_create | range.max_create) != 0) {
    throw grpc::Status{grpc::Code::kUnimplemented, "RangeStream does not support revision filters"};
  }
  std::make_shared<RangeStream>(backend, call)->read(range);
}

}  // namespace

void serve_kv(Backend& backend) {
  backend.serve("/etcdserverpb.KV/Range", answer<read_range>);
  backend.serve("/etcdserverpb.KV/RangeStream", stream_range);
  backend.serve("/etcdserverpb.KV/Put", answer<read_put>);
  backend.serve("/etcdserverpb.KV/DeleteRange", answer<read_delete>);
  backend.serve("/etcdserverpb.KV/Txn", answer<read_txn>);
  backend.serve("/etcdserverpb.KV/Compact", compact);
}

}  // namespace stampede::etcd
