// The field numbers of etcd's v3 messages, as far as the gateway reads or writes them.
#pragma once

#include "host/gateway/grpc/protobuf.h"

namespace stampede::etcd::field {

using grpc::Field;

constexpr Field kHeader = 1;  // In every response of etcd's own.

// clang-format off
struct Header { enum : Field { kClusterId = 1, kMemberId, kRevision, kTerm }; };
struct KeyValue {
  enum : Field { kKey = 1, kCreateRevision, kModRevision, kVersion, kValue, kLease };
};
struct RangeRequest {
  enum : Field { kKey = 1, kEnd, kLimit, kRevision, kSortOrder, kSortTarget, kKeysOnly = 8,
                 kCountOnly, kMinMod, kMaxMod, kMinCreate, kMaxCreate };
};
struct RangeResponse { enum : Field { kItems = 2, kMore, kCount }; };
struct RangeStreamResponse { enum : Field { kRange = 1 }; };
struct PutRequest {
  enum : Field { kKey = 1, kValue, kLease, kPrevious, kIgnoreValue, kIgnoreLease };
};
struct PutResponse { enum : Field { kPrevious = 2 }; };
struct DeleteRequest { enum : Field { kKey = 1, kEnd, kPrevious }; };
struct DeleteResponse { enum : Field { kDeleted = 2, kPrevious }; };
struct Compare {
  enum : Field { kRelation = 1, kTarget, kKey, kVersion, kCreate, kMod, kValue, kLease, kEnd = 64 };
};
struct TxnStep { enum : Field { kRange = 1, kPut, kDelete, kTxn }; };
struct TxnRequest { enum : Field { kCompares = 1, kSuccess, kFailure }; };
struct TxnResponse { enum : Field { kSucceeded = 2, kSteps }; };
struct CompactRequest { enum : Field { kRevision = 1 }; };
struct WatchRequest { enum : Field { kCreate = 1, kCancel, kProgress }; };
struct WatchCreate {
  enum : Field { kKey = 1, kEnd, kStart, kProgressNotify, kFilters, kPrevious, kId, kFragment };
};
struct WatchCancel { enum : Field { kId = 1 }; };
struct WatchResponse {
  enum : Field { kId = 2, kCreated, kCanceled, kCompactRevision, kReason, kFragment, kEvents = 11 };
};
struct Event { enum : Field { kDeleted = 1, kCurrent, kPrevious }; };
struct GrantRequest { enum : Field { kTtl = 1, kId }; };
struct LeaseRequest { enum : Field { kId = 1, kKeys }; };
struct LeaseResponse { enum : Field { kId = 2, kTtl, kGrantedTtl, kKeys }; };
struct LeasesResponse { enum : Field { kLeases = 2 }; };
struct LeaseStatus { enum : Field { kId = 1 }; };
struct MembersResponse { enum : Field { kMembers = 2 }; };
struct Member { enum : Field { kId = 1, kName, kClientUrls = 4 }; };
struct AlarmRequest { enum : Field { kAction = 1 }; };
struct HashRequest { enum : Field { kRevision = 1 }; };
struct HashResponse { enum : Field { kHash = 2, kCompactRevision, kHashRevision }; };
struct StatusResponse {
  enum : Field { kVersion = 2, kSize, kLeader, kIndex, kTerm, kAppliedIndex, kSizeInUse = 9,
                 kStorageVersion = 11, kQuota };
};
struct LoginRequest { enum : Field { kName = 1, kPassword }; };
struct LoginResponse { enum : Field { kToken = 2 }; };
struct HealthRequest { enum : Field { kService = 1 }; };
struct HealthResponse { enum : Field { kStatus = 1 }; };
// clang-format on

}  // namespace stampede::etcd::field
