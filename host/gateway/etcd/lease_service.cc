#include <deque>

#include "host/gateway/etcd/services.h"

namespace stampede::etcd {
namespace {

using LeaseField = field::LeaseResponse;

// Renewals of one stream run together, and are answered in the order in which they came.
class KeepAlive : public grpc::Handler, public std::enable_shared_from_this<KeepAlive> {
 public:
  KeepAlive(Backend& backend, CallPtr call) : backend_(backend), call_(std::move(call)) {}

  void on_message(std::string_view bytes) override {
    const kv::LeaseId id = Message(bytes).integer(field::LeaseRequest::kId);
    std::string* response = &responses_.emplace_back();
    if (responses_.size() >= kMaxOpen) call_->hold();
    auto take = [self = shared_from_this(), id, response](ByteView, const kv::Result& result) {
      self->take(id, result, *response);
    };
    backend_.execute(call_, kv::LeaseRenew{id}, std::move(take));
  }

  void on_last_message() override {
    last_ = true;
    if (responses_.empty()) call_->finish();
  }

 private:
  static constexpr size_t kMaxOpen = 1024;

  // A lease that is gone is answered with no time to live.
  void take(kv::LeaseId id, const kv::Result& result, std::string& response) {
    if (result.error != kv::Error::kNone && result.error != kv::Error::kLeaseNotFound) {
      return call_->finish(status_of(result.error));
    }
    response = grpc::frame_of([&](Writer& out) {
      backend_.write_header(out, result.revision);
      out.integer(LeaseField::kId, id);
      out.integer(LeaseField::kTtl, result.ttl);
    });
    for (; !responses_.empty() && !responses_.front().empty(); responses_.pop_front()) {
      call_->send(std::move(responses_.front()));
    }
    if (last_ && responses_.empty()) call_->finish();
    if (responses_.size() < kMaxOpen) call_->release();
  }

  Backend& backend_;
  const CallPtr call_;
  std::deque<std::string> responses_;  // Each is empty until its renewal is done.
  bool last_ = false;
};

// Puts together a response whose list the store gives in parts.
class Listing : public std::enable_shared_from_this<Listing> {
 public:
  Listing(Backend& backend, CallPtr call)
      : backend_(backend), call_(std::move(call)), charge_(backend.commons().buffered_bytes) {}

  void time_to_live(const kv::LeaseTimeToLive& asked) {
    read(asked, [this, id = asked.id](const kv::Result& result) {
      if (result.error == kv::Error::kLeaseNotFound) {
        return backend_.reply(call_, result.revision, [&](Writer& out) {
          out.integer(LeaseField::kId, id);
          out.integer(LeaseField::kTtl, -1);
        });
      }
      Writer out(frame_);
      kv::for_each_item(result.items, [&](const kv::KeyValue& item) {
        out.text(LeaseField::kKeys, item.key.text());
      });
      if (!result.resume_key.empty()) return time_to_live({id, true, result.resume_key});
      out.integer(LeaseField::kId, id);
      out.integer(LeaseField::kTtl, result.remaining_ttl);
      out.integer(LeaseField::kGrantedTtl, result.ttl);
      finish(out, result);
    });
  }

  void leases(const kv::LeaseList& asked) {
    read(asked, [this](const kv::Result& result) {
      Writer out(frame_);
      kv::for_each_item(result.items, [&](const kv::KeyValue& item) {
        Writer(out, field::LeasesResponse::kLeases).integer(field::LeaseStatus::kId, item.lease);
      });
      result.more ? leases({result.lease}) : finish(out, result);
    });
  }

 private:
  template <class Take>
  void read(const kv::Operation& operation, Take take) {
    charge_.set(frame_.size());
    backend_.execute(call_, operation,
                     [self = shared_from_this(), take](ByteView, auto& result) { take(result); });
  }

  void finish(Writer& out, const kv::Result& result) {
    if (result.error != kv::Error::kNone) return call_->finish(status_of(result.error));
    backend_.write_header(out, result.revision);
    call_->send(std::move(frame_));
    call_->finish();
  }

  Backend& backend_;
  const CallPtr call_;
  std::string frame_ = grpc::new_frame();
  grpc::Charge charge_;
};

void grant(Backend& backend, const CallPtr& call, Message request) {
  using R = field::GrantRequest;
  const kv::LeaseGrant asked{request.integer(R::kTtl), request.integer(R::kId)};
  backend.answer(call, asked, [](Writer& out, ByteView, const kv::Result& result) {
    out.integer(LeaseField::kId, result.lease);
    out.integer(LeaseField::kTtl, result.ttl);
  });
}

void revoke(Backend& backend, const CallPtr& call, Message request) {
  backend.answer(call, kv::LeaseRevoke{request.integer(field::LeaseRequest::kId)});
}

void time_to_live(Backend& backend, const CallPtr& call, Message request) {
  using R = field::LeaseRequest;
  const kv::LeaseTimeToLive asked{request.integer(R::kId), request.flag(R::kKeys)};
  std::make_shared<Listing>(backend, call)->time_to_live(asked);
}

void list(Backend& backend, const CallPtr& call, Message /*request*/) {
  std::make_shared<Listing>(backend, call)->leases({});
}

}  // namespace

void serve_leases(Backend& backend) {
  backend.serve("/etcdserverpb.Lease/LeaseGrant", grant);
  backend.serve("/etcdserverpb.Lease/LeaseRevoke", revoke);
  backend.serve("/etcdserverpb.Lease/LeaseTimeToLive", time_to_live);
  backend.serve("/etcdserverpb.Lease/LeaseLeases", list);
  backend.commons().methods["/etcdserverpb.Lease/LeaseKeepAlive"].many_requests =
      [&backend](const CallPtr& call) { return std::make_shared<KeepAlive>(backend, call); };
}

}  // namespace stampede::etcd
