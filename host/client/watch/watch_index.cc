#include "host/client/watch/watch_index.h"

#include <numeric>

namespace stampede {

void WatchIndex::add(const KeySpan& span, WatchId id) {
  (span.single() ? singles_ : ranges_)[span].insert(id);
}

void WatchIndex::remove(const KeySpan& span, WatchId id) {
  Spans& spans = span.single() ? singles_ : ranges_;
  const auto found = spans.find(span);
  STAMPEDE_CHECK(found != spans.end() && found->second.erase(id) == 1);
  if (found->second.empty()) spans.erase(found);
}

KeySpan WatchIndex::hull() const {
  KeySpan hull = (singles_.empty() ? ranges_ : singles_).begin()->first;
  if (!singles_.empty()) hull.cover(singles_.rbegin()->first);
  for (const auto& range : ranges_) hull.cover(range.first);
  return hull;
}

std::vector<WatchId> WatchIndex::all() const {
  std::vector<WatchId> ids;
  for (const Spans* spans : {&singles_, &ranges_}) {
    for (const auto& [span, watches] : *spans)
      ids.insert(ids.end(), watches.begin(), watches.end());
  }
  return ids;
}

std::vector<WatchIndex::Match> WatchIndex::match(const EventPage& page) const {
  using Indices = std::vector<uint32_t>;
  const auto key_of = [&](uint32_t index) -> const std::string& {
    return page.events[index].entry.key;
  };
  Indices by_key(page.events.size());
  std::iota(by_key.begin(), by_key.end(), 0);
  std::sort(by_key.begin(), by_key.end(),
            [&](uint32_t a, uint32_t b) { return key_of(a) < key_of(b); });

  std::vector<Match> matches;
  const auto add_match = [&](const Spans::value_type& group, Indices::iterator first) {
    const auto last = std::partition_point(
        first, by_key.end(), [&](uint32_t index) { return group.first.ends_after(key_of(index)); });
    if (first == last) return;
    matches.push_back({{group.second.begin(), group.second.end()}, {first, last}});
    std::sort(matches.back().events.begin(), matches.back().events.end());
  };
  for (auto first = by_key.begin(); first != by_key.end() && !singles_.empty(); ++first) {
    if (first != by_key.begin() && key_of(first[-1]) == key_of(*first)) continue;
    const auto found = singles_.find({{}, key_of(*first)});
    if (found != singles_.end()) add_match(*found, first);
  }
  if (by_key.empty()) return matches;
  for (const auto& group : ranges_) {
    const auto before = [&](uint32_t index) { return key_of(index) < group.first.key; };
    add_match(group, std::partition_point(by_key.begin(), by_key.end(), before));
  }
  return matches;
}

}  // namespace stampede
