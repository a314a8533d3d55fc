// Takes the entries of a term into the log in order, and asks for those that do not come.
#pragma once

#include "enclave/protocols/common/core.h"
#include "enclave/protocols/window.h"

namespace stampede {

class LogFeed {
 public:
  explicit LogFeed(Core& core) : core_(core) {}

  // After each install, which may have replaced the log.
  void restart() {
    window_ = Window(raw(core_.log.end()), core_.tuning.window_slots);
    source_end_ = {};
  }

  void append(ByteView record) {
    core_.append(record, Log::chain(core_.log[core_.log.end()].digest, record), true);
    window_.pop();
  }

  void accept(Slot slot, ByteView record) {
    Window::Cell* cell = window_.at(raw(slot));
    if (cell == nullptr || cell->present()) return;
    if (slot == core_.log.end() + 1 && core_.has_room(false)) return append(record);
    window_.fill(*cell, Window::State::kConfirmed, record);
  }

  void follow(MemberIndex source, Slot end) {
    source_end_ = source == source_ ? std::max(source_end_, end) : end;
    source_ = source;
  }

  bool could_append() { return window_.next().present() && core_.has_room(false); }

  void append_waiting() {
    for (size_t i = 0; i < kWorkPerStep && could_append(); ++i) append(window_.next().bytes);
  }

  void ask_for_missing() {
    const Slot end = core_.log.end();
    if (source_end_ <= end) return;
    // What lies a whole step's work behind the source's end is not merely late.
    const Micros patience = source_end_ > end + kWorkPerStep ? 0 : core_.tuning.reorder_us;
    const Ranges slots =
        window_.due(raw(source_end_), kWorkPerStep, {patience, core_.timing.retry()}, core_.clock);
    if (slots.empty()) return;
    // The source keeps its entries from there on.
    core_.send(source_, Ack{core_.view.number, end, end});
    core_.send(source_, Need{core_.view.number, slots});
    core_.counters.add(Counter::entries_requested);
  }

 private:
  Core& core_;
  Window window_{0, 1};  // A position is a slot, and all up to the log's end are done.
  MemberIndex source_ = 0;
  Slot source_end_{};
};

}  // namespace stampede
