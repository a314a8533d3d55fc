// Finds the watches that a page of events concerns. A page costs a look-up for each event and a
// binary search for each distinct range, however many single keys are watched.
#pragma once

#include <map>
#include <set>

#include "host/client/watch/event_page.h"

namespace stampede {

class WatchIndex {
 public:
  struct Match {
    std::vector<WatchId> watches;  // All of one span.
    std::vector<uint32_t> events;  // Rising indices into the page.
  };

  void add(const KeySpan& span, WatchId id);
  void remove(const KeySpan& span, WatchId id);

  bool empty() const { return singles_.empty() && ranges_.empty(); }
  // The least span that covers all. There must be some.
  KeySpan hull() const;
  std::vector<WatchId> all() const;
  std::vector<Match> match(const EventPage& page) const;

 private:
  using Spans = std::map<KeySpan, std::set<WatchId>>;

  Spans singles_;
  Spans ranges_;
};

}  // namespace stampede
