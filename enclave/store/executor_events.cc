// Watches: reads of the history.
#include "enclave/store/executor.h"

namespace stampede::store {
namespace {

bool is_wanted(const kv::Events& events, const Change& change) {
  if (change.deletes ? events.no_deletes : events.no_puts) return false;
  const std::string_view key = change.entry->key().text();
  if (events.end.empty()) return key == events.key.text();
  return key >= events.key.text() && (kv::is_open_end(events.end) || key < events.end.text());
}

}  // namespace

kv::Error Executor::execute(const kv::Events& events, kv::Result& result) {
  const Totals& totals = keyspace_.totals();
  const kv::Revision from = events.revision > 0 ? events.revision : totals.revision + 1;
  if (from < totals.compacted) return kv::Error::kCompacted;
  result.compacted = totals.compacted;
  if (from > totals.revision) {
    result.next_revision = from;
    return kv::Error::kNone;
  }

  // Revision 1 has no changes, and every later one has some.
  kv::Revision revision = from;
  ChangeNumber first = keyspace_.pin_of(from - 1);
  ChangeNumber number = first + std::min(events.index, totals.next_change - first);
  if (events.index != 0) number = std::min(number, keyspace_.pin_of(from));
  Bytes previous_value;
  for (; number < totals.next_change; ++number, --page_keys_left_) {
    const Change& change = keyspace_.change(number);
    if (change.revision != revision) first = number;
    revision = change.revision;
    if (page_is_full()) break;
    if (!is_wanted(events, change) || !may_read(change.entry->key())) continue;
    kv::Event event{{}, {}, number - first};
    if (events.previous && change.replaced.exists()) {
      event.previous = keyspace_.open(*change.entry, change.replaced);
      previous_value.assign(event.previous.value.begin(), event.previous.value.end());
      event.previous.value = previous_value;
    }
    event.current = keyspace_.open(*change.entry, keyspace_.written_by(change));
    add_item(event);
  }
  result.items = items_;
  result.more = number < totals.next_change;
  result.next_revision = result.more ? revision : totals.revision + 1;
  result.next_index = result.more ? number - first : 0;
  return kv::Error::kNone;
}

}  // namespace stampede::store
