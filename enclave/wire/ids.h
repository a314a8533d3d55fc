// The numbers that name things. Each is a type of its own, so that one cannot pass for another.
#pragma once

#include "enclave/wire/codec.h"

namespace stampede {

enum class GroupId : uint32_t {};
enum class ReplicaId : uint32_t {};
enum class ClientId : uint32_t {};
enum class Incarnation : uint32_t {};  // The first start of a replica is 1.
enum class Epoch : uint32_t {};        // 0 means none.
enum class Slot : uint64_t {};         // The first entry is 1. Slot 0 is the empty log.
enum class RequestNumber : uint64_t {};
// Of the keys, rising with each rotation. Packets name it by its low byte, which is never 0.
enum class KeyGeneration : uint32_t {};

template <class Id>
constexpr std::underlying_type_t<Id> raw(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

constexpr Slot operator+(Slot slot, uint64_t count) { return Slot{raw(slot) + count}; }
constexpr Slot operator-(Slot slot, uint64_t count) { return Slot{raw(slot) - count}; }
constexpr uint64_t operator-(Slot later, Slot earlier) { return raw(later) - raw(earlier); }
constexpr Slot& operator++(Slot& slot) { return slot = slot + 1; }

// Microseconds on a host's clock. No safety property depends on them.
using Micros = uint64_t;
constexpr Micros kNever = UINT64_MAX;

using Digest = std::array<uint8_t, 32>;

// Drawn at random by each client process.
using SessionId = std::array<uint8_t, 12>;

// A key that only one client can open: see enclave/shield/keys.h.
struct KeyTicket {
  std::array<uint8_t, 32> sealed{};
  std::array<uint8_t, 16> tag{};
  STAMPEDE_FIELDS(sealed, tag)
};

// Gives a struct with STAMPEDE_FIELDS the comparisons of its fields, in order.
template <class T>
struct Ordered {
  auto rank() const { return static_cast<const T*>(this)->fields(); }

  friend bool operator==(const T& a, const T& b) { return a.rank() == b.rank(); }
  friend bool operator!=(const T& a, const T& b) { return !(a == b); }
  friend bool operator<(const T& a, const T& b) { return a.rank() < b.rank(); }
  friend bool operator>(const T& a, const T& b) { return b < a; }
  friend bool operator<=(const T& a, const T& b) { return !(b < a); }
  friend bool operator>=(const T& a, const T& b) { return !(a < b); }
};

// One client process.
struct Caller : Ordered<Caller> {
  ClientId client{};
  SessionId session{};
  STAMPEDE_FIELDS(client, session)

  // By words, not bytes: each request is looked up by its caller many times.
  std::pair<uint64_t, uint64_t> rank() const {
    return {uint64_t{raw(client)} << 32 | load_be<uint32_t>(session.data()),
            load_be<uint64_t>(session.data() + 4)};
  }
};

// One start of one replica.
struct Member : Ordered<Member> {
  ReplicaId id{};
  Incarnation incarnation{};
  STAMPEDE_FIELDS(id, incarnation)
};

// Round 0 means no view. The control plane's first view is round 1.
struct ViewNumber : Ordered<ViewNumber> {
  uint64_t round = 0;
  ReplicaId leader{};
  Incarnation incarnation{};
  STAMPEDE_FIELDS(round, leader, incarnation)
};

// A whole log, by its length and its digest.
struct LogPoint : Ordered<LogPoint> {
  Slot slot{};
  Digest digest{};
  STAMPEDE_FIELDS(slot, digest)
};

// A log up to an entry that writes. Once committed it is on disk, so every later log holds it; the
// control plane and the clients keep the newest one to notice a rollback of all disks.
struct WriteMark : Ordered<WriteMark> {
  Slot slot{};
  std::array<uint8_t, 16> digest{};  // The first half of the log's digest.
  STAMPEDE_FIELDS(slot, digest)
};

}  // namespace stampede
