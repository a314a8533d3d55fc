// Reads every register from a read quorum, a range of keys at a time, and keeps what is newer.
// After that this replica has all that was committed before it began.
#pragma once

#include "enclave/protocols/abd/holder.h"

namespace stampede::abd {

class Sweep {
 public:
  Sweep(Runtime& runtime, Holder& holder) : runtime_(runtime), holder_(holder) {}

  void begin() {
    phase_ = Phase::kReading;
    from_.clear();
    ask_anew();
  }
  bool running() const { return phase_ != Phase::kIdle; }
  // The ranges that are done stay done.
  void on_term() { ask_anew(); }

  void on(MemberIndex from, const Page& page) {
    if (phase_ != Phase::kReading || page.round != round_ || !runtime_.has_room()) return;
    for_each_copy(page.newer, [this](const Copy& copy) { holder_.keep(copy); });
    heard_ |= bit(from);
    suspicious_ = (suspicious_ & ~bit(from)) | (page.suspicious ? bit(from) : 0);
    if (!page.until.empty() && (until_.empty() || page.until.text() < until_)) {
      until_ = page.until.text();
    }
  }

  // True once, when it ends.
  bool step() {
    if (phase_ == Phase::kReading) read();
    if (phase_ != Phase::kStoring || !holder_.is_durable(ticket_)) return false;
    phase_ = Phase::kIdle;
    runtime_.count(Counter::register_sweeps);
    return true;
  }

 private:
  enum class Phase : uint8_t { kIdle, kReading, kStoring };
  static constexpr size_t kPacketsPerScan = 16;

  void ask_anew() {
    ++round_;
    heard_ = suspicious_ = 0;
    until_.clear();
    asked_since_ = again_at_ = 0;
  }

  void read() {
    const MemberSet self = bit(runtime_.self());
    if (runtime_.recalls(heard_ | self, suspicious_ | (runtime_.suspicious() ? self : 0))) {
      if (until_.empty()) {
        phase_ = Phase::kStoring;
        ticket_ = holder_.newest_ticket();
        return;
      }
      from_ = until_;
      ask_anew();
    }
    if (!runtime_.reached(again_at_)) return;
    if (asked_since_ == 0) asked_since_ = runtime_.now();
    // One that was suspicious may have recovered since.
    runtime_.send_to_each(runtime_.others() & (~heard_ | suspicious_), next_scan());
    again_at_ = runtime_.now() + runtime_.tuning().heartbeat_us +
                runtime_.timing().retry_after(runtime_.now() - asked_since_);
    runtime_.wake_at(again_at_);
  }

  Scan next_scan() {
    Scan scan{runtime_.term(), round_, ByteView(from_)};
    const Registers::Map& all = holder_.registers().all();
    size_t bytes = 0;
    for (auto item = all.lower_bound(from_); item != all.end(); ++item) {
      if (bytes >= kPacketsPerScan * runtime_.packet_bytes()) {
        scan.until = ByteView(item->first);
        break;
      }
      scan.keys.push_back({ByteView(item->first), item->second.tag});
      bytes += item->first.size() + sizeof(Tag);
    }
    return scan;
  }

  Runtime& runtime_;
  Holder& holder_;
  Phase phase_ = Phase::kIdle;
  Ticket ticket_{};

  // The range that it is reading.
  uint64_t round_ = 0;
  std::string from_;
  std::string until_;  // The least that any page has covered. Empty for no bound.
  MemberSet heard_ = 0;
  MemberSet suspicious_ = 0;
  Micros asked_since_ = 0;
  Micros again_at_ = 0;
};

}  // namespace stampede::abd
