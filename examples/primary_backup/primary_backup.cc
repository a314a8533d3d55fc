// A whole replication protocol: a primary orders writes, and commits what a quorum has stored. It
// holds no cryptography and no I/O, and is safe on hosts that lie, roll back and clone.
#include "enclave/application.h"

using namespace stampede;

namespace {

struct Write {
  static constexpr uint8_t kType = kFirstMessageType;
  Term term;
  Slot slot{};
  ByteView record;
  STAMPEDE_FIELDS(term, slot, record)
};

struct Beat {
  static constexpr uint8_t kType = kFirstMessageType + 1;
  Term term;
  Slot end{};
  std::optional<Slot> commit;
  STAMPEDE_FIELDS(term, end, commit)
};

struct Saved {
  static constexpr uint8_t kType = kFirstMessageType + 2;
  Term term;
  std::optional<Slot> through;
  STAMPEDE_FIELDS(term, through)
};

class PrimaryBackup final : public ProtocolOf<PrimaryBackup, MessageSet<Write, Beat, Saved>> {
 public:
  explicit PrimaryBackup(Runtime& runtime) : runtime_(runtime) {}

  void on_term() override {
    saved_ = {};
    commit_.reset();
    suspect_at_ = runtime_.now() + runtime_.timing().stall();
    runtime_.route_to(runtime_.leader(), runtime_.leader());
  }

  // The route brings requests to the primary alone.
  void on_request(const Record& request, ByteView record) override {
    if (!request.request.writes()) return runtime_.read_after_confirming(record);
    if (!runtime_.has_room()) return;
    runtime_.append(record);
    runtime_.broadcast(Write{runtime_.term(), runtime_.log().end(), record});
  }
  bool answers(Slot /*slot*/) override { return runtime_.leads(); }

  void on(MemberIndex from, const Write& write) {
    if (runtime_.is_current(from, write.term)) runtime_.accept(write.slot, write.record);
  }

  void on(MemberIndex from, const Beat& beat) {
    if (!runtime_.is_current(from, beat.term)) return;
    runtime_.follow(from, beat.end);  // Fetches any Write that was lost.
    commit_ = std::max(commit_, beat.commit);
    suspect_at_ = runtime_.now() + 4 * runtime_.timing().timeout();
    runtime_.send(from, Saved{beat.term, runtime_.stored()});
  }

  void on(MemberIndex from, const Saved& saved) {
    if (runtime_.is_current(from, saved.term)) saved_[from] = std::max(saved_[from], saved.through);
  }

  void step() override {
    if (!runtime_.in_term()) return runtime_.campaign();
    const std::optional<Slot> stored = runtime_.stored();
    const bool stored_more = std::exchange(saved_[runtime_.self()], stored) != stored;
    if (runtime_.leads()) {
      commit_ = runtime_.stored_by_quorum([this](MemberIndex index) { return saved_[index]; });
      if (runtime_.reached(beat_at_) && runtime_.disk_works()) beat();
      if (runtime_.term_is_outdated()) runtime_.campaign();
    } else {
      if (stored_more) runtime_.send(runtime_.leader(), Saved{runtime_.term(), stored});
      if (runtime_.reached(suspect_at_)) runtime_.campaign();
    }
    runtime_.commit(commit_);
  }

  bool supports(MemberIndex candidate) override {
    return candidate == runtime_.leader() || (!runtime_.leads() && runtime_.now() >= suspect_at_);
  }
  bool serving() const override { return runtime_.leads() && commit_; }

 private:
  void beat() {
    runtime_.send_to_each(runtime_.others(), Beat{runtime_.term(), runtime_.log().end(), commit_});
    beat_at_ = runtime_.now() + runtime_.tuning().heartbeat_us;
    runtime_.wake_at(beat_at_);
  }

  Runtime& runtime_;
  std::array<std::optional<Slot>, kMaxReplicas> saved_;
  std::optional<Slot> commit_;
  Micros beat_at_ = 0;
  Micros suspect_at_ = 0;
};

}  // namespace

Application stampede::application() {
  return {{}, {protocol_kind<PrimaryBackup>("primary-backup")}};
}
