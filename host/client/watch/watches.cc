#include "host/client/watches.h"

#include <deque>
#include <numeric>
#include <unordered_map>

#include "enclave/wire/governance.h"
#include "host/client/watch/watch.h"
#include "host/client/watch/watch_index.h"

namespace stampede {
namespace {

using State = Watch::State;
using Kind = WatchUpdate::Kind;
using Ids = std::vector<WatchId>;
using Syncs = std::vector<std::function<void(Result<kv::Revision>)>>;

constexpr size_t kMaxCatchUpReads = 8;
constexpr Micros kRetryUs = 50'000;

const char* problem_with(const KeySpan& span) {
  if (span.key.size() > kv::kMaxKeyBytes || span.end.size() > kv::kMaxKeyBytes) {
    return kv::describe(kv::Error::kKeyTooLarge);
  }
  return span.ends_after(span.key) ? nullptr : "the watch's range is empty";
}

}  // namespace

// Lists hold ids, never pointers, for any callback may end any watch.
class Watches::Hub {
 public:
  explicit Hub(Client& client) : client_(client) {}

  WatchId add(WatchOptions options, Callback callback) {
    const WatchId id{++last_id_};
    KeySpan span{{}, std::move(options.key), std::move(options.end)};
    if (span.key.empty()) span.key.push_back('\0');
    const bool needs_permission = is_limited(client_.id()) && problem_with(span) == nullptr;
    watches_[id] = std::make_shared<Watch>(
        Watch{id, std::move(span), std::move(options), std::move(callback)});
    (needs_permission ? unchecked_ : new_).push_back(id);
    schedule();
    return id;
  }

  void resume(WatchId id) {
    each({id}, [&](Watch& watch) {
      if (watch.state == State::kPaused) fall_behind(watch);
    });
  }

  void cancel(WatchId id) {
    each({id}, [&](Watch& watch) { remove(watch); });
  }

  void sync(Syncs::value_type done) {
    syncs_.push_back(std::move(done));
    schedule();
  }

  kv::Revision progress(WatchId id) const {
    const auto found = watches_.find(id);
    if (found == watches_.end() || found->second->state == State::kNew) return 0;
    return std::min(cursor_of(*found->second).revision - 1, newest_revision_);
  }

  void close() {
    closed_ = true;
    Ids all;
    for (const auto& watch : watches_) all.push_back(watch.first);
    for (Syncs* open : {&creation_syncs_, &shared_syncs_}) give_back(*open);
    fail(all, std::exchange(syncs_, {}), {Cause::kClosed, Effect::kNone, "the client was closed"});
  }

 private:
  // Watches of one span that wait for one read.
  struct Party {
    KeySpan span;
    Ids ids;
  };

  template <class Visit>
  void each(const Ids& ids, const Visit& visit) {
    for (const WatchId id : ids) {
      const auto found = watches_.find(id);
      if (found != watches_.end()) visit(*std::shared_ptr(found->second));
    }
  }

  Position cursor_of(const Watch& watch) const {
    return watch.state == State::kLive ? std::max(watch.cursor, frontier_) : watch.cursor;
  }

  void move_to(Watch& watch, State state) {
    if (watch.state == State::kEnded) return;
    const bool shared = watch.shares();
    watch.state = state;
    if (watch.shares() == shared) return;
    shared ? index_.remove(watch.span, watch.id) : index_.add(watch.span, watch.id);
    if (watch.options.previous) sharing_previous_ += shared ? -1 : 1;
  }

  void remove(Watch& watch) {
    move_to(watch, State::kEnded);
    watches_.erase(watch.id);
  }

  void end(Watch& watch, Kind kind, kv::Revision revision, const Error& error = {}) {
    remove(watch);
    watch.callback({watch.id, kind, revision, {}, false, error});
  }

  void fail(const Ids& ids, const Syncs& syncs, const Error& error) {
    each(ids, [&](Watch& watch) { end(watch, Kind::kFailed, 0, error); });
    for (const auto& done : syncs) done(error);
  }

  void fall_behind(Watch& watch) {
    move_to(watch, State::kBehind);
    Party*& party = open_parties_[watch.span];
    if (party == nullptr) party = &parties_.emplace_back(Party{watch.span});
    party->ids.push_back(watch.id);
    schedule();
  }

  void get_ready(Watch& watch) {
    move_to(watch, State::kReady);
    ready_.push_back(watch.id);
  }

  // Calls within one turn of the loop share their reads.
  void schedule() {
    if (closed_ || std::exchange(scheduled_, true)) return;
    client_.post([this] {
      scheduled_ = false;
      each(std::exchange(unchecked_, {}), [this](const Watch& watch) { check_permission(watch); });
      if (!creating_) create();
      while (catch_up_reads_ < kMaxCatchUpReads && !parties_.empty()) catch_up();
      if (!sharing_) share();
    });
  }

  // Repeats `read` until it gives a page, or an error that waiting will not mend.
  void persist(const std::function<void(PageCallback)>& read, const PageCallback& done) {
    read([this, read, done](Result<EventPage> page) {
      if (!page && may_pass(page.error())) {
        return client_.post([this, read, done] { persist(read, done); }, kRetryUs);
      }
      if (page) newest_revision_ = std::max(newest_revision_, page->revision);
      done(std::move(page));
      schedule();
    });
  }

  void read(const KeySpan& span, bool previous, Position from, const PageCallback& done) {
    persist([=](PageCallback to) { read_events(client_, span, previous, from, std::move(to)); },
            done);
  }

  // Later reads leave out what the client may not see, so without this a watch would stay silent.
  void check_permission(const Watch& watch) {
    persist([this,
             span = watch.span](PageCallback to) { read_permission(client_, span, std::move(to)); },
            [this, id = watch.id](Result<EventPage> page) {
              page ? new_.push_back(id) : fail({id}, {}, page.error());
            });
  }

  // A watch "from now" takes its revision through the log, or it could miss an acknowledged write.
  void create() {
    const bool takes_syncs = index_.empty() && ready_.empty() && !syncs_.empty();
    if (new_.empty() && !takes_syncs) return;
    if (takes_syncs) creation_syncs_.swap(syncs_);
    creating_ = true;
    persist([this](PageCallback to) { read_revision(client_, std::move(to)); },
            [this, ids = std::exchange(new_, {})](Result<EventPage> page) {
              creating_ = false;
              const Syncs syncs = std::exchange(creation_syncs_, {});
              if (!page) return fail(ids, syncs, page.error());
              each(ids, [&](Watch& watch) { begin(watch, page->revision); });
              for (const auto& done : syncs) done(newest_revision_);
            });
  }

  void begin(Watch& watch, kv::Revision now) {
    if (const char* problem = problem_with(watch.span)) {
      return end(watch, Kind::kFailed, now, {Cause::kRefused, Effect::kNone, problem});
    }
    watch.cursor = start_of(watch.options.start > 0 ? watch.options.start : now + 1);
    watch.cursor.revision > now ? get_ready(watch) : fall_behind(watch);
    watch.callback({watch.id, Kind::kCreated, now});
  }

  void catch_up() {
    const auto open = open_parties_.find(parties_.front().span);
    if (open != open_parties_.end() && open->second == &parties_.front()) open_parties_.erase(open);
    const Party party = std::move(parties_.front());
    parties_.pop_front();
    std::optional<Position> from;
    bool previous = false;
    each(party.ids, [&](const Watch& watch) {
      from = std::min(from.value_or(watch.cursor), watch.cursor);
      previous = previous || watch.options.previous;
    });
    if (!from) return;
    ++catch_up_reads_;
    read(party.span, previous, *from, [this, party](Result<EventPage> page) {
      --catch_up_reads_;
      page ? serve(party, *page) : fail(party.ids, {}, page.error());
    });
  }

  void serve(const Party& party, const EventPage& page) {
    std::vector<uint32_t> events(page.events.size());
    std::iota(events.begin(), events.end(), 0);
    Party ahead{party.span};  // Apart from the others, so as not to wait for them again.
    each(party.ids, [&](Watch& watch) {
      if (watch.cursor.revision < page.compacted)
        return end(watch, Kind::kCompacted, page.compacted);
      if (page.compacted != 0 || (!page.complete() && watch.cursor >= page.next)) {
        return ahead.ids.push_back(watch.id);
      }
      if (!watch.offer(page, events)) return move_to(watch, State::kPaused);
      page.complete() ? get_ready(watch) : fall_behind(watch);
    });
    if (!ahead.ids.empty()) parties_.push_back(std::move(ahead));
  }

  // Newcomers can be a round trip behind the live watches, so the read goes back for them.
  void share() {
    if (index_.empty()) frontier_ = start_of(newest_revision_ + 1);
    const bool had_live = !index_.empty();
    Position from = frontier_;
    const Ids joining =
        std::exchange(stalled_, false) && had_live ? Ids() : std::exchange(ready_, {});
    each(joining, [&](Watch& watch) {
      move_to(watch, State::kJoining);
      if (watch.partial_revision != 0) partial_.push_back(watch.id);
      from = std::min(from, watch.cursor);
    });
    if (!had_live) frontier_ = from;
    if (index_.empty()) {
      if (!syncs_.empty() && !creating_) create();
      return client_.on_write_after({}, nullptr);
    }
    if (!news_ && joining.empty() && syncs_.empty()) return;

    news_ = false;
    client_.on_write_after(client_.status().seen.slot, [this] {
      news_ = true;
      schedule();
    });
    sharing_ = true;
    shared_syncs_.swap(syncs_);
    read(index_.hull(), sharing_previous_ > 0, from, [this, joining](Result<EventPage> page) {
      sharing_ = false;
      if (!page) return fail(index_.all(), std::exchange(shared_syncs_, {}), page.error());
      page->compacted != 0 ? drop_compacted(page->compacted) : spread(*page);
      each(joining, [&](Watch& watch) { settle(watch, *page); });
      finish_syncs(*page);
    });
  }

  void drop_compacted(kv::Revision compacted) {
    each(index_.all(), [&](Watch& watch) {
      if (cursor_of(watch).revision < compacted) end(watch, Kind::kCompacted, compacted);
    });
    frontier_ = std::max(frontier_, start_of(compacted));
    news_ = true;
  }

  void spread(const EventPage& page) {
    std::vector<WatchIndex::Match> matches = index_.match(page);
    matches.push_back({std::exchange(partial_, {})});
    for (const WatchIndex::Match& match : matches) {
      each(match.watches, [&](Watch& watch) {
        if (!watch.shares()) return;
        watch.cursor = cursor_of(watch);
        if (!watch.offer(page, match.events)) return move_to(watch, State::kPaused);
        if (watch.partial_revision != 0) partial_.push_back(watch.id);
      });
    }
    std::sort(partial_.begin(), partial_.end());
    partial_.erase(std::unique(partial_.begin(), partial_.end()), partial_.end());
    stalled_ = !page.complete() && page.next <= frontier_;
    frontier_ = std::max(frontier_, page.next);
    news_ = news_ || !page.complete();
  }

  void settle(Watch& watch, const EventPage& page) {
    if (watch.state != State::kJoining) return;
    if (page.compacted != 0) return get_ready(watch);
    watch.cursor = std::max(watch.cursor, page.next);
    watch.cursor >= frontier_ ? move_to(watch, State::kLive) : fall_behind(watch);
  }

  void finish_syncs(const EventPage& page) {
    if (page.compacted != 0 || !page.complete() || page.revision != newest_revision_) {
      return give_back(shared_syncs_);
    }
    for (const auto& done : std::exchange(shared_syncs_, {})) done(page.revision);
  }

  void give_back(Syncs& syncs) {
    syncs_.insert(syncs_.end(), syncs.begin(), syncs.end());
    syncs.clear();
  }

  Client& client_;
  std::unordered_map<WatchId, std::shared_ptr<Watch>> watches_;
  uint64_t last_id_ = 0;
  kv::Revision newest_revision_ = 0;  // That any read has shown.
  bool scheduled_ = false;
  bool closed_ = false;

  Ids unchecked_;  // A limited client's, before they are new.
  Ids new_;
  bool creating_ = false;

  std::deque<Party> parties_;
  std::map<KeySpan, Party*> open_parties_;  // Those that take more watches.
  size_t catch_up_reads_ = 0;

  Ids ready_;
  WatchIndex index_;  // The joining and the live.
  int64_t sharing_previous_ = 0;
  Position frontier_;  // Live watches have had every event before this.
  Ids partial_;
  bool sharing_ = false;
  bool news_ = false;     // There may be events at the frontier.
  bool stalled_ = false;  // The last read went back and never reached it, so the next must not.

  Syncs syncs_;  // Those that no read has been sent for.
  Syncs creation_syncs_;
  Syncs shared_syncs_;
};

Watches::Watches(Client& client) : hub_(std::make_unique<Hub>(client)) {}

Watches::~Watches() {
  // In a child the driving thread is gone, and may have left the hub half changed.
  if (fork_guard_.forked()) static_cast<void>(hub_.release());
}

WatchId Watches::add(WatchOptions options, Callback callback) {
  return hub_->add(std::move(options), std::move(callback));
}
void Watches::resume(WatchId id) { hub_->resume(id); }
void Watches::cancel(WatchId id) { hub_->cancel(id); }
void Watches::sync(std::function<void(Result<kv::Revision>)> done) { hub_->sync(std::move(done)); }
kv::Revision Watches::progress(WatchId id) const { return hub_->progress(id); }
void Watches::close() { hub_->close(); }

}  // namespace stampede
