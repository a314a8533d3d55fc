#include "host/client/watch/event_page.h"

namespace stampede {
namespace {

Result<EventPage> to_page(Result<ByteView> bytes) {
  if (!bytes) return bytes.error();
  kv::Result result;
  if (!kv::decode_result(*bytes, result)) return bad_reply(Access::kRead);
  EventPage page;
  page.revision = result.revision;
  if (result.error == kv::Error::kCompacted) {
    page.compacted = result.compacted;
    return page;
  }
  if (result.error != kv::Error::kNone) return explain(result.error);
  page.next = {{}, result.next_revision, result.next_index};
  const bool parsed = kv::for_each_item<kv::Event>(result.items, [&](const kv::Event& event) {
    page.positions.push_back({{}, event.current.mod_revision, event.index});
    page.events.push_back({event.current.version == 0, to_entry(event.current)});
    if (!event.previous.empty()) page.events.back().previous = to_entry(event.previous);
  });
  if (!parsed) return bad_reply(Access::kRead);
  return page;
}

void submit(Client& client, const kv::Events& query, PageCallback done) {
  client.submit(
      Access::kRead, kv::encode_operation(query),
      [done = std::move(done)](Result<ByteView> bytes) { done(to_page(std::move(bytes))); });
}

}  // namespace

void read_events(Client& client, const KeySpan& span, bool previous, Position from,
                 PageCallback done) {
  kv::Events query{ByteView(span.key), ByteView(span.end), from.revision, from.index, previous};
  query.readable_only = true;
  submit(client, query, std::move(done));
}

void read_revision(Client& client, PageCallback done) {
  read_events(client, {{}, std::string(1, '\0')}, false, start_of(0), std::move(done));
}

void read_permission(Client& client, const KeySpan& span, PageCallback done) {
  submit(client, {ByteView(span.key), ByteView(span.end)}, std::move(done));
}

}  // namespace stampede
