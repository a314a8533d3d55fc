#include "host/gateway/etcd/services.h"

namespace stampede::etcd {
namespace {

// Of the API that is served. Kubernetes reads it to learn whether progress requests work.
constexpr std::string_view kVersion = "3.7.0";
constexpr int64_t kRaiseAlarm = 1;
constexpr int64_t kServing = 1;

void status(Backend& backend, const CallPtr& call, Message /*request*/) {
  backend.answer(call, kv::Status{}, [&backend](Writer& out, ByteView, const kv::Result& result) {
    using F = field::StatusResponse;
    out.text(F::kVersion, kVersion);
    out.integer(F::kSize, static_cast<int64_t>(result.used_bytes));
    out.integer(F::kLeader, backend.identity().member_id);
    out.integer(F::kIndex, backend.index());
    out.integer(F::kTerm, backend.term());
    out.integer(F::kAppliedIndex, backend.index());
    out.integer(F::kSizeInUse, static_cast<int64_t>(result.used_bytes));
    out.text(F::kStorageVersion, kVersion);
    out.integer(F::kQuota, static_cast<int64_t>(result.quota_bytes));
  });
}

void hash(Backend& backend, const CallPtr& call, Message request) {
  const ByteView zero(std::string_view("\0", 1));
  kv::Range all{zero, zero};
  all.revision = request.integer(field::HashRequest::kRevision);
  all.hash_only = true;
  backend.answer(call, all, [at = all.revision](Writer& out, ByteView, const kv::Result& result) {
    using F = field::HashResponse;
    out.integer(F::kHash, static_cast<uint32_t>(result.hash));
    out.integer(F::kCompactRevision, result.compacted);
    out.integer(F::kHashRevision, at > 0 ? at : result.revision);
  });
}

// The store has no alarms, so there is none to list and none to clear.
void alarm(Backend& backend, const CallPtr& call, Message request) {
  if (request.integer(field::AlarmRequest::kAction) == kRaiseAlarm) {
    throw grpc::Status{grpc::Code::kUnimplemented, "alarms cannot be raised"};
  }
  backend.answer(call, kv::Status{});
}

void members(Backend& backend, const CallPtr& call, Message /*request*/) {
  backend.reply(call, 0, [&](Writer& out) {
    Writer member(out, field::MembersResponse::kMembers);
    member.integer(field::Member::kId, backend.identity().member_id);
    member.text(field::Member::kName, "stampede");
    member.text(field::Member::kClientUrls, backend.identity().url);
  });
}

// Healthy means that a read has just gone through the cluster.
void health(Backend& backend, const CallPtr& call, Message request) {
  if (!request.bytes(field::HealthRequest::kService).empty()) {
    throw grpc::Status{grpc::Code::kNotFound, "unknown service"};
  }
  backend.execute(call, kv::Status{}, [call](ByteView, const kv::Result& result) {
    call->send(
        grpc::frame_of([](Writer& out) { out.integer(field::HealthResponse::kStatus, kServing); }));
    call->finish(status_of(result.error));
  });
}

}  // namespace

void serve_maintenance(Backend& backend) {
  backend.serve("/etcdserverpb.Maintenance/Status", status);
  backend.serve("/etcdserverpb.Maintenance/HashKV", hash);
  backend.serve("/etcdserverpb.Maintenance/Alarm", alarm);
  backend.serve("/etcdserverpb.Cluster/MemberList", members);
  backend.serve("/grpc.health.v1.Health/Check", health);
}

}  // namespace stampede::etcd
