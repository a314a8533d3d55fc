#include "host/gateway/etcd/watch_service.h"

#include <unordered_map>

#include "host/gateway/etcd/kv_messages.h"

namespace stampede::etcd {
namespace {

using F = field::WatchResponse;

constexpr int64_t kNoWatch = -1;  // Also stands for all the watches of a stream.
constexpr int64_t kNoPutFilter = 0;
constexpr int64_t kNoDeleteFilter = 1;
constexpr size_t kWatcherBytes = 512;  // What one costs besides its keys.
constexpr size_t kResponseOverheadBytes = 64;

WatchOptions read_options(Message request) {
  using R = field::WatchCreate;
  WatchOptions options;
  options.key = request.bytes(R::kKey).text();
  if (options.key.empty()) options.key.push_back('\0');
  options.end = request.bytes(R::kEnd).text();
  options.start = request.integer(R::kStart);
  options.previous = request.flag(R::kPrevious);
  options.puts = !request.contains(R::kFilters, kNoPutFilter);
  options.deletes = !request.contains(R::kFilters, kNoDeleteFilter);
  return options;
}

void write_entry(Writer& out, grpc::Field field, const KvEntry& entry) {
  write_item(out, field,
             {ByteView(entry.key), entry.create_revision, entry.mod_revision, entry.version,
              ByteView(entry.value), entry.lease});
}

void append_event(std::string& to, const KvEvent& event, bool previous) {
  Writer response(to);
  Writer out(response, F::kEvents);
  out.flag(field::Event::kDeleted, event.deleted);
  write_entry(out, field::Event::kCurrent, event.entry);
  if (previous && event.previous) write_entry(out, field::Event::kPrevious, *event.previous);
}

struct Watcher {
  Watcher(size_t& watcher_bytes, size_t& unfinished_bytes)
      : cost(watcher_bytes), buffered(unfinished_bytes) {}

  WatchId source{};
  kv::Revision start = 0;
  bool previous = false;
  bool fragment = false;
  bool progress_notify = false;
  bool created = false;
  bool quiet = true;  // It has had no event since the last periodic notice.

  std::string events;        // Encoded. They wait here until their revision is whole.
  std::vector<size_t> cuts;  // Where each fragment of `events` but the last ends.
  kv::Revision newest = 0;   // Of the last event that it took.
  kv::Revision sent_through = 0;
  Assembly::Turn turn;
  grpc::Charge cost;
  grpc::Charge buffered;
};

// For a denial, etcd gives the whole text of its gRPC error.
std::string cancel_reason(const Error& error) {
  const std::string message = status_of(error).message;
  return error.cause == Cause::kDenied ? "rpc error: code = PermissionDenied desc = " + message
                                       : message;
}

}  // namespace

// It takes one request at a time, so that the answers keep their order.
class WatchService::Stream : public grpc::Handler, public std::enable_shared_from_this<Stream> {
 public:
  Stream(WatchService& service, CallPtr call)
      : service_(service),
        backend_(service.backend_),
        watches_(service.watches_),
        call_(std::move(call)) {
    service_.streams_.insert(this);
  }
  ~Stream() override {
    service_.streams_.erase(this);
    for (const auto& entry : watchers_) watches_.cancel(entry.second.source);
  }

  void on_message(std::string_view bytes) override {
    using R = field::WatchRequest;
    const Message request(bytes);
    const grpc::Field kind = request.choice(R::kCreate, R::kProgress);
    if (kind == R::kCreate) create(request.child(kind));
    if (kind == R::kCancel) cancel(request.child(kind).integer(field::WatchCancel::kId));
    if (kind == R::kProgress) request_progress();
  }

  void notify_progress(kv::Revision revision) {
    for (auto& [id, watcher] : watchers_) {
      if (!watcher.progress_notify || !std::exchange(watcher.quiet, true)) continue;
      if (has_all(watcher, revision) && call_->has_room()) send(id, revision, [](Writer&) {});
    }
  }

  grpc::Call& call() const { return *call_; }

 private:
  void create(Message request) {
    using R = field::WatchCreate;
    WatchOptions options = read_options(request);
    int64_t id = request.integer(R::kId);
    if (options.start < 0) return refuse(status_of(kv::Error::kCompacted).message);
    if (!options.end.empty() && !kv::is_open_end(ByteView(options.end)) &&
        options.key >= options.end) {
      return refuse("mvcc: watcher range is empty");
    }
    if (id != 0 && watchers_.count(id) != 0) {
      return refuse("mvcc: duplicate watch ID provided on the WatchStream");
    }
    if (service_.watcher_bytes_ > backend_.commons().max_buffered_bytes / 2) {
      return refuse(too_many_requests().message);
    }
    if (id == 0) {
      while (watchers_.count(next_id_) != 0) ++next_id_;
      id = next_id_++;
    }
    Watcher& watcher =
        watchers_.try_emplace(id, service_.watcher_bytes_, backend_.commons().unfinished_bytes)
            .first->second;
    watcher.cost.set(kWatcherBytes + options.key.size() + options.end.size());
    watcher.start = options.start;
    watcher.previous = options.previous;
    watcher.fragment = request.flag(R::kFragment);
    watcher.progress_notify = request.flag(R::kProgressNotify);
    call_->hold();
    watcher.source = watches_.add(
        std::move(options), [this, id](const WatchUpdate& update) { return take(id, update); });
  }

  void refuse(const std::string& reason) {
    send(kNoWatch, backend_.newest_revision(), [&](Writer& out) {
      out.flag(F::kCreated, true);
      out.flag(F::kCanceled, true);
      out.text(F::kReason, reason);
    });
  }

  void cancel(int64_t id) {
    const auto entry = watchers_.extract(id);
    if (!entry) return;
    watches_.cancel(entry.mapped().source);
    paused_.erase(entry.mapped().source);
    send(id, backend_.newest_revision(), [](Writer& out) { out.flag(F::kCanceled, true); });
  }

  // As in etcd, there is no answer unless every watch of the stream is up to date.
  void request_progress() {
    if (watchers_.empty()) return;
    call_->hold();
    watches_.sync([weak = weak_from_this()](Result<kv::Revision> revision) {
      const std::shared_ptr<Stream> self = weak.lock();
      if (!self) return;
      const auto has_all = [&](const auto& each) { return self->has_all(each.second, *revision); };
      if (revision && std::all_of(self->watchers_.begin(), self->watchers_.end(), has_all)) {
        self->send(kNoWatch, *revision, [](Writer&) {});
      }
      self->call_->release();
    });
  }

  bool has_all(const Watcher& watcher, kv::Revision revision) const {
    return watcher.start <= revision && watcher.events.empty() &&
           watches_.progress(watcher.source) >= revision;
  }

  bool take(int64_t id, const WatchUpdate& update) {
    Watcher& watcher = watchers_.at(id);
    switch (update.kind) {
      case WatchUpdate::Kind::kCreated:
        watcher.created = true;
        send(id, update.revision, [](Writer& out) { out.flag(F::kCreated, true); });
        call_->release();
        break;
      case WatchUpdate::Kind::kEvents:
        return take_events(id, watcher, update);
      case WatchUpdate::Kind::kCompacted:  // As in etcd, its id stays taken until it is cancelled.
        forget_events(watcher);
        send(id, 0, [&](Writer& out) {
          out.flag(F::kCanceled, true);
          out.integer(F::kCompactRevision, update.revision);
        });
        break;
      case WatchUpdate::Kind::kFailed:
        // A client gives a cancelled watch up, but opens a stream that has failed again.
        if (update.error.cause == Cause::kNoAnswer) {
          call_->finish(status_of(update.error));
        } else {
          fail(id, cancel_reason(update.error));
        }
        break;
    }
    return true;
  }

  void fail(int64_t id, const std::string& reason) {
    if (!watchers_.extract(id).mapped().created) {
      refuse(reason);
      return call_->release();
    }
    send(id, backend_.newest_revision(), [&](Writer& out) {
      out.flag(F::kCanceled, true);
      out.text(F::kReason, reason);
    });
  }

  bool may_take(Watcher& watcher, const WatchUpdate& update) {
    if (watcher.turn) return true;  // Even for a slow reader, since others wait for it.
    if (!call_->has_room()) {
      paused_.insert(watcher.source);
      call_->when_room([this] {
        for (const WatchId source : std::exchange(paused_, {})) watches_.resume(source);
      });
      return false;
    }
    return !update.partial || may_assemble(watcher);
  }

  bool may_assemble(Watcher& watcher) {
    if (!service_.assembly_.full()) return true;
    watcher.turn = service_.assembly_.take_turn(watcher.source);
    return watcher.turn != nullptr;
  }

  bool take_events(int64_t id, Watcher& watcher, const WatchUpdate& update) {
    if (!may_take(watcher, update)) return false;
    const size_t fragment_bytes = backend_.commons().max_message_bytes - kResponseOverheadBytes;
    const kv::Revision open = update.partial ? update.events.back()->entry.mod_revision : 0;
    for (const KvEvent* event : update.events) {
      const kv::Revision revision = event->entry.mod_revision;
      if (revision <= watcher.sent_through) continue;  // A page that was refused comes again.
      if (revision == open && watcher.newest != open && !watcher.events.empty()) {
        send_events(id, watcher, update.revision);  // The revisions before it are whole.
        if (!may_assemble(watcher)) return false;
      }
      watcher.newest = revision;
      const size_t fragment = watcher.cuts.empty() ? 0 : watcher.cuts.back();
      const size_t before = watcher.events.size();
      append_event(watcher.events, *event, watcher.previous);
      const bool overflows = watcher.events.size() - fragment > fragment_bytes;
      if (watcher.fragment && overflows && before > fragment) watcher.cuts.push_back(before);
    }
    watcher.buffered.set(watcher.events.size());
    if (!update.partial && !watcher.events.empty()) send_events(id, watcher, update.revision);
    return true;
  }

  void send_events(int64_t id, Watcher& watcher, kv::Revision revision) {
    watcher.cuts.push_back(watcher.events.size());
    size_t begin = 0;
    for (const size_t end : watcher.cuts) {
      const auto mark = [&](Writer& out) { out.flag(F::kFragment, end != watcher.events.size()); };
      std::string frame = response(id, revision, mark, end - begin);
      frame.append(watcher.events, begin, end - begin);
      call_->send(std::move(frame));
      begin = end;
    }
    watcher.quiet = false;
    watcher.sent_through = watcher.newest;
    forget_events(watcher);
  }

  static void forget_events(Watcher& watcher) {
    std::string().swap(watcher.events);
    watcher.cuts.clear();
    watcher.buffered.set(0);
    watcher.turn = nullptr;
  }

  template <class Fields>
  std::string response(int64_t id, kv::Revision revision, const Fields& write, size_t bytes = 0) {
    const auto fields = [&](Writer& out) {
      backend_.write_header(out, revision);
      out.integer(F::kId, id);
      write(out);
    };
    return grpc::frame_of(fields, bytes);
  }
  template <class Fields>
  void send(int64_t id, kv::Revision revision, const Fields& write) {
    call_->send(response(id, revision, write));
  }

  WatchService& service_;
  Backend& backend_;
  Watches& watches_;
  const CallPtr call_;
  std::unordered_map<int64_t, Watcher> watchers_;
  std::unordered_set<WatchId> paused_;
  int64_t next_id_ = 0;
};

WatchService::WatchService(Backend& backend, Watches& watches, uint32_t progress_seconds)
    : backend_(backend),
      watches_(watches),
      progress_seconds_(progress_seconds),
      assembly_(watches, backend.commons()) {
  backend.commons().methods["/etcdserverpb.Watch/Watch"].many_requests =
      [this](const CallPtr& call) { return std::make_shared<Stream>(*this, call); };
}

void WatchService::every_second() {
  if (streams_.empty()) return;
  if (++seconds_since_progress_ == progress_seconds_) {
    watches_.sync([this](Result<kv::Revision> revision) {
      seconds_since_progress_ = 0;
      if (!revision) return;
      for (Stream* stream : streams_) stream->notify_progress(*revision);
    });
  }
  if (std::exchange(probing_, true)) return;
  backend_.probe([this](bool has_leader) {
    probing_ = false;
    if (has_leader) return;
    for (const Stream* stream : streams_) {
      if (stream->call().requires_leader()) stream->call().finish(no_leader());
    }
  });
}

}  // namespace stampede::etcd
