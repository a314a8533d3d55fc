// One watch: how far it has come, and how it is handed a page.
#pragma once

#include "host/client/watch/event_page.h"

namespace stampede {

struct Watch {
  enum class State : uint8_t {
    kNew,      // It waits for the store's revision.
    kBehind,   // It waits for a read of its own.
    kReady,    // It has caught up, and waits for the next shared read.
    kJoining,  // The open shared read starts at or before its cursor.
    kLive,     // It has had all that the shared reads brought, so `cursor` may be out of date.
    kPaused,
    kEnded,
  };

  WatchId id{};
  KeySpan span;
  WatchOptions options;
  Watches::Callback callback;
  State state = State::kNew;
  Position cursor;                    // It has had every event before this.
  kv::Revision partial_revision = 0;  // The revision that its last update left open, if any.

  bool shares() const { return state == State::kJoining || state == State::kLive; }

  // Hands over what it wants and has not had of the page's `events`, which are all in its span,
  // and moves the cursor on. False if the callback refused them.
  bool offer(const EventPage& page, const std::vector<uint32_t>& events) {
    WatchUpdate update{id, WatchUpdate::Kind::kEvents, page.revision};
    kv::Revision last = partial_revision;
    for (const uint32_t index : events) {
      const KvEvent& event = page.events[index];
      if (page.positions[index] < cursor || !(event.deleted ? options.deletes : options.puts))
        continue;
      if (update.events.empty()) cursor = page.positions[index];
      update.events.push_back(&event);
      last = page.positions[index].revision;
    }
    update.partial = last != 0 && page.next.revision <= last;
    const bool closes = partial_revision != 0 && !update.partial;
    if ((closes || !update.events.empty()) && !callback(update)) return false;
    partial_revision = update.partial ? last : 0;
    cursor = std::max(cursor, page.next);
    return true;
  }
};

}  // namespace stampede
