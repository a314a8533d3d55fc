// The extension module behind stampede.client.
//
// Every call holds the GIL and none blocks, so any Python thread may act as the client's driver. No
// Python code runs inside poll(): results pile up in C++, and finished() converts them in a batch.
#include <deque>
#include <unordered_map>

#include "host/client/cli/zipfian.h"
#include "host/client/kv_client.h"
#include "host/client/python/operations.h"

namespace stampede::python {
namespace {

constexpr size_t kMaxUnreadBytes = 1 << 20;
// The requests that these lead to are sent before Python gets more, so it and the cluster work at
// the same time.
constexpr size_t kOutcomesInTurn = 192;
constexpr std::array kCauseNames = {"too-large",   "overloaded",  "no-answer",
                                    "unavailable", "rolled-back", "closed",
                                    "refused",     "bad-reply",   "denied"};
constexpr std::array kEffectNames = {"none", "undecided", "applied"};

ClientOptions load_options(const std::string& path, double timeout_seconds) {
  ClientOptions options = ClientOptions::load(path);
  options.core.timeout_us = static_cast<Micros>(timeout_seconds * 1e6);
  return options;
}

// Each operation takes a last argument `take`, which finished() pairs with each of its outcomes.
class NativeConnection {
 public:
  NativeConnection(const std::string& path, double timeout_seconds, const py::module_& messages,
                   py::object make_error)
      : entry_(messages.attr("Entry")),
        reply_(messages.attr("Reply")),
        event_(messages.attr("Event")),
        make_error_(std::move(make_error)),
        store_(load_options(path, timeout_seconds), Driver::kCaller) {}

  void run(const kv::Operation& operation, py::object take) {
    require_usable();
    store_.execute(operation, [this, take = std::move(take)](Result<KvReply> reply) {
      finished_.push_back({take, reply ? Outcome(std::move(*reply)) : Outcome(reply.error())});
    });
    if (!finished_.empty()) wake();  // It was refused at once.
  }

  void keep_alive(int64_t lease, py::object take) {
    require_usable();
    store_.keep_alive(lease, [this, take = std::move(take)](const Error& why) {
      finished_.push_back({take, why});
      wake();
    });
  }

  uint64_t watch(py::handle key, bool prefix, kv::Revision start, bool previous, py::object take) {
    require_usable();
    OperationReader reader;
    const auto [first, end] = reader.span(OperationReader::bytes(key), {}, prefix);
    const WatchOptions options{std::string(first.text()), std::string(end.text()), start, previous};
    return raw(store_.watches().add(
        options, [this, previous, take = std::move(take)](const WatchUpdate& update) {
          return accept(update, previous, take);
        }));
  }

  // Python has read all that the watch was given.
  void drained(uint64_t id) {
    require_own_process();
    unread_bytes_.erase(WatchId{id});
    store_.watches().resume(WatchId{id});
  }

  void cancel(uint64_t id) {
    unread_bytes_.erase(WatchId{id});
    store_.watches().cancel(WatchId{id});
  }

  // The seconds until the next call is due, or None.
  py::object poll() {
    const Micros away = store_.poll();
    return away == kNever ? py::object(py::none()) : py::float_(static_cast<double>(away) / 1e6);
  }

  py::list finished() {
    py::list pairs;
    for (size_t n = 0; !finished_.empty() && (closed_ || n < kOutcomesInTurn); ++n) {
      const Finished each = std::move(finished_.front());
      finished_.pop_front();
      const auto convert = [this](const auto& outcome) { return this->to_python(outcome); };
      pairs.append(py::make_tuple(each.take, std::visit(convert, each.outcome)));
    }
    if (!finished_.empty()) wake();
    return pairs;
  }

  void wake() {
    store_.client().post([] {});
  }
  void close() {
    closed_ = true;
    store_.close();
  }
  bool usable() { return !closed_ && !store_.client().forked(); }
  int fd() const { return store_.fd(); }

 private:
  using Outcome = std::variant<KvReply, Error, kv::Revision, std::vector<KvEvent>>;
  struct Finished {
    py::object take;
    Outcome outcome;
  };

  [[noreturn]] void refuse(const char* message) const {
    const py::object error = to_python(Error{Cause::kClosed, Effect::kNone, message});
    PyErr_SetObject(py::type::handle_of(error).ptr(), error.ptr());
    throw py::error_already_set();
  }
  void require_own_process() {
    if (store_.client().forked())
      refuse("this client belongs to the parent process: make a new one");
  }
  void require_usable() {
    require_own_process();
    if (closed_) refuse("the client was closed");
  }

  bool accept(const WatchUpdate& update, bool previous, const py::object& take) {
    if (update.kind == WatchUpdate::Kind::kEvents) {
      size_t& unread = unread_bytes_[update.id];
      if (unread >= kMaxUnreadBytes) return false;
      std::vector<KvEvent> events;
      for (const KvEvent* event : update.events) {
        events.push_back({event->deleted, event->entry, previous ? event->previous : std::nullopt});
        unread += sizeof(KvEvent) + event->entry.key.size() + event->entry.value.size();
        if (events.back().previous) unread += event->previous->value.size();
      }
      finished_.push_back({take, std::move(events)});
    } else if (update.kind == WatchUpdate::Kind::kCreated) {
      finished_.push_back({take, update.revision});
    } else if (update.kind == WatchUpdate::Kind::kCompacted) {
      Error error = explain(kv::Error::kCompacted);
      error.message += ": history starts at revision " + std::to_string(update.revision);
      finished_.push_back({take, std::move(error)});
    } else {
      finished_.push_back({take, update.error});
    }
    return true;
  }

  static py::object to_python(kv::Revision revision) { return py::int_(revision); }
  py::object to_python(const Error& error) const {
    return make_error_(error.message, kCauseNames.at(raw(error.cause)),
                       kEffectNames.at(raw(error.effect)),
                       error.service_code == raw(kv::Error::kCompacted));
  }
  py::object to_python(const KvEntry& entry) const {
    return entry_(py::bytes(entry.key), py::bytes(entry.value), entry.create_revision,
                  entry.mod_revision, entry.version, entry.lease);
  }
  py::object to_python(const KvReply& reply) const {
    return reply_(reply.revision, to_python(reply.entries), reply.count, reply.more,
                  reply.succeeded, to_python(reply.replies), reply.lease, reply.ttl_seconds);
  }
  py::object to_python(const KvEvent& event) const {
    return event_(event.deleted, to_python(event.entry),
                  event.previous ? to_python(*event.previous) : py::none());
  }
  template <class T>
  py::object to_python(const std::vector<T>& items) const {
    py::list list(items.size());
    for (size_t i = 0; i < items.size(); ++i) list[i] = to_python(items[i]);
    return std::move(list);
  }

  const py::object entry_;
  const py::object reply_;
  const py::object event_;
  const py::object make_error_;
  std::deque<Finished> finished_;
  std::unordered_map<WatchId, size_t> unread_bytes_;
  bool closed_ = false;
  KvClient store_;  // Last, for its callbacks use the rest.
};

template <class Operation>
void run_on_number(NativeConnection& self, int64_t number, py::object take) {
  self.run(Operation{number}, std::move(take));
}

}  // namespace

PYBIND11_MODULE(stampede_native, module) {
  py::class_<NativeConnection>(module, "Connection")
      .def(py::init<const std::string&, double, const py::module_&, py::object>())
      .def("execute",
           [](NativeConnection& self, py::handle operation, py::object take) {
             self.run(OperationReader().read(operation), std::move(take));
           })
      .def("get",
           [](NativeConnection& self, py::handle key, py::object take) {
             self.run(kv::Range{OperationReader::bytes(key)}, std::move(take));
           })
      .def("compact", run_on_number<kv::Compact>)
      .def("grant", run_on_number<kv::LeaseGrant>)
      .def("renew", run_on_number<kv::LeaseRenew>)
      .def("revoke", run_on_number<kv::LeaseRevoke>)
      .def("keep_alive", &NativeConnection::keep_alive)
      .def("watch", &NativeConnection::watch)
      .def("drained", &NativeConnection::drained)
      .def("cancel", &NativeConnection::cancel)
      .def("poll", &NativeConnection::poll)
      .def("finished", &NativeConnection::finished)
      .def("wake", &NativeConnection::wake)
      .def("close", &NativeConnection::close)
      .def("usable", &NativeConnection::usable)
      .def_property_readonly("fd", &NativeConnection::fd);
  module.def("zipfian_key", [](double uniform, uint64_t keys) {
    return zipfian::scramble(zipfian::rank(uniform), std::max<uint64_t>(keys, 1));
  });
}

}  // namespace stampede::python
