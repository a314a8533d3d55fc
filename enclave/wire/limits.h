// Limits that are part of the protocol: clients and replicas must agree on them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stampede {

// Members at once, voting or not: seven, and two that are about to take the place of others.
constexpr size_t kMaxReplicas = 9;
constexpr size_t kMaxClients = 512;

// The range of the cluster setting `packet_bytes`, the largest payload of a datagram.
constexpr size_t kMinPacketBytes = 512;
constexpr size_t kDefaultPacketBytes = 1472;
constexpr size_t kMaxPacketBytes = 8972;

// One operation, as the state machine encodes it: 1.5 MiB of user data, and room for its framing.
constexpr size_t kMaxOperationBytes = (3 << 19) + (1 << 12);

// What one client process may have unanswered at once.
constexpr size_t kMaxOpenRequests = 16384;
constexpr size_t kMaxOpenUploadBytes = 4 << 20;

// A reply takes no further operations once it is this long. The client sends those again.
constexpr size_t kReplyBudgetBytes = 1 << 20;
// So much of a reply leaves unasked. The client fetches the rest, this much at most at a time.
constexpr uint32_t kReplyBurstBytes = 24 << 10;
constexpr uint32_t kReplyFetchBytes = 128 << 10;

}  // namespace stampede
