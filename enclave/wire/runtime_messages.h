// What replicas say to each other on behalf of a protocol that is written on protocol.h.
#pragma once

#include "enclave/wire/peer_messages.h"

namespace stampede {

// Goes along with broadcasts through the sequencer, to see whom they reach.
struct Beacon {
  static constexpr auto kType = PeerMessage::kBeacon;
  Micros sent_at = 0;
  STAMPEDE_FIELDS(sent_at)
};

struct BeaconSeen {
  static constexpr auto kType = PeerMessage::kBeaconSeen;
  Micros echo = 0;
  STAMPEDE_FIELDS(echo)
};

// "Are you still in this view?" Reads wait for it.
struct Confirm {
  static constexpr auto kType = PeerMessage::kConfirm;
  ViewNumber view;
  uint64_t round = 0;
  Micros sent_at = 0;
  STAMPEDE_FIELDS(view, round, sent_at)
};

struct Confirmed {
  static constexpr auto kType = PeerMessage::kConfirmed;
  ViewNumber view;
  uint64_t round = 0;
  Micros echo = 0;
  STAMPEDE_FIELDS(view, round, echo)
};

// Part of a message that no packet holds. The `id` of a long one is its digest, so the fragments
// of two sendings add up.
struct Fragment {
  static constexpr auto kType = PeerMessage::kFragment;
  std::array<uint8_t, 16> id{};
  uint32_t total_bytes = 0;
  uint32_t index = 0;
  ByteView bytes;
  STAMPEDE_FIELDS(id, total_bytes, index, bytes)
};

using RuntimeMessages =
    MessageSet<Confirm, Confirmed, Entry, Ack, Need, TooOld, Beacon, BeaconSeen, Standing, Poll,
               PollReply, Prepare, Promise, StartView, Compare, Compared, SnapshotPull,
               SnapshotPiece, TimeoutQuery, TimeoutVote, Fragment>;

}  // namespace stampede
