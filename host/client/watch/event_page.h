// The reads that watches are made of.
#pragma once

#include "host/client/watch/key_span.h"
#include "host/client/watches.h"

namespace stampede {

// A place in the store's history. Index 0 is the start of a revision.
struct Position : Ordered<Position> {
  kv::Revision revision = 0;
  uint64_t index = 0;
  STAMPEDE_FIELDS(revision, index)
};

inline Position start_of(kv::Revision revision) { return {{}, revision}; }

struct EventPage {
  std::vector<KvEvent> events;
  std::vector<Position> positions;  // One for each event.
  Position next;                    // The page has every event before this.
  kv::Revision revision = 0;        // The store's.
  kv::Revision compacted = 0;       // If not 0, the page is empty: there is no history before this.

  bool complete() const { return next.revision > revision; }
};

using PageCallback = std::function<void(Result<EventPage>)>;

// Of a span, a limited client is given only the keys that it may read. So the watches of several
// prefixes can share one read.
void read_events(Client& client, const KeySpan& span, bool previous, Position from,
                 PageCallback done);

// A page of no events, which starts after the store's revision.
void read_revision(Client& client, PageCallback done);

// The same, but it fails unless the client may read all of `span`.
void read_permission(Client& client, const KeySpan& span, PageCallback done);

}  // namespace stampede
