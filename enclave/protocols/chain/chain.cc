#include "enclave/protocols/chain/chain.h"

namespace stampede::chain {
namespace {

class Chain final : public ProtocolOf<Chain, Messages> {
 public:
  explicit Chain(Runtime& runtime) : runtime_(runtime) {}

  void on_term() override {
    chain_ = runtime_.lineup();
    const auto place = std::find(chain_.begin(), chain_.end(), runtime_.self());
    linked_ = place != chain_.end();
    predecessor_.reset();
    if (place != chain_.begin()) predecessor_ = *(place - 1);
    successors_.clear();
    if (is_tail()) {
      for (MemberIndex index = 0; index < runtime_.replicas(); ++index) {
        if (std::count(chain_.begin(), chain_.end(), index) == 0) successors_.push_back({index});
      }
    } else if (linked_) {
      successors_.push_back({*(place + 1)});
    }
    heard_ = {};
    commit_.reset();
    told_commit_.reset();
    echo_ = 0;
    passed_ = runtime_.log().end();
    waiting_since_ = runtime_.now();
    runtime_.route_to(chain_.front(), chain_.back());
  }

  void on_request(const Record& request, ByteView record) override {
    if (!request.request.writes()) return runtime_.read_after_confirming(record);
    if (!runtime_.has_room()) return runtime_.count(Counter::rejected_overload);
    runtime_.append(record);
  }

  bool answers(Slot slot) override { return is_tail() && slot > runtime_.term_start(); }

  void on(MemberIndex from, const Pass& pass) {
    if (runtime_.is_current(from, pass.term)) runtime_.accept(pass.slot, pass.record);
  }

  void on(MemberIndex from, const Down& down) {
    if (!runtime_.is_current(from, down.term)) return;
    heard_ = std::max(heard_, down.progress);
    echo_ = down.sent_at;
    runtime_.follow(from, heard_.end);
  }

  void on(MemberIndex from, const Up& up) {
    if (!runtime_.is_current(from, up.term)) return;
    runtime_.timing().measured(from, up.echo, runtime_.now());
    for (Successor& successor : successors_) {
      if (successor.index != from) continue;
      if (up.heard > successor.heard) successor.awaited_since = runtime_.now();
      successor.heard = std::max(successor.heard, std::optional(up.heard));
    }
    if (!is_tail()) commit_ = std::max(commit_, up.commit);
  }

  bool supports(MemberIndex candidate) override {
    return candidate == runtime_.directed_lineup().front();
  }

  void step() override {
    if (runtime_.in_term()) serve();
    const std::vector<MemberIndex>& directed = runtime_.directed_lineup();
    if (directed.front() != runtime_.self()) return;
    if (!runtime_.in_term() || runtime_.term_is_outdated() || directed != chain_) {
      runtime_.campaign(true, directed);
    }
  }

  bool serving() const override { return runtime_.leads() && commit_ && !stalled(); }

  std::string problem() const override {
    if (!linked_ || !stalled()) return {};
    return "a member of the chain does not pass writes on: waiting for the control plane";
  }

 private:
  struct Successor {
    MemberIndex index = 0;
    std::optional<Progress> sent;
    std::optional<Progress> heard;
    Micros sent_at = 0;
    Micros awaited_since = 0;  // Since when it has had something to answer, with no progress.
  };

  bool is_tail() const { return runtime_.in_term() && chain_.back() == runtime_.self(); }
  bool all_committed() const { return commit_ >= runtime_.log().end(); }
  bool stalled() const {
    return !all_committed() && runtime_.now() > waiting_since_ + runtime_.timing().stall();
  }

  void serve() {
    const Log& log = runtime_.log();
    const std::optional<Slot> stored =
        predecessor_ ? std::min(heard_.stored, runtime_.stored()) : runtime_.stored();
    if (is_tail()) commit_ = stored;
    const std::optional<Slot> commit = linked_ ? commit_ : heard_.commit;
    if (commit > runtime_.committed() || commit_ >= passed_) waiting_since_ = runtime_.now();
    runtime_.commit(commit);

    for (Successor& successor : successors_) {
      // One outside the chain that has gone silent fetches what it lacks when it is back.
      const bool silent =
          is_tail() && successor.sent_at > successor.awaited_since + runtime_.timing().stall();
      for (Slot slot = std::max(passed_, log.start()) + 1; slot <= log.end() && !silent; ++slot) {
        runtime_.send(successor.index, Pass{runtime_.term(), slot, log[slot].record});
      }
      tell(successor, {{}, log.end(), stored, is_tail() ? commit : std::nullopt});
    }
    passed_ = log.end();

    if (predecessor_ && (echo_ != 0 || commit_ != told_commit_)) {
      runtime_.send(*predecessor_, Up{runtime_.term(), heard_, commit_, std::exchange(echo_, 0)});
      told_commit_ = commit_;
    }
  }

  // What a client waits for goes at once. The rest can trail.
  void tell(Successor& successor, const Progress& progress) {
    if (successor.heard == progress && all_committed()) return;
    if (successor.heard == successor.sent && successor.sent != progress) {
      successor.awaited_since = runtime_.now();
    }
    const Micros waited = runtime_.now() - successor.awaited_since;
    const Micros again = runtime_.timing().retry_after(waited);
    Micros wait = again;
    if (successor.sent != progress) {
      const bool urgent =
          !is_tail() && (!successor.sent || successor.sent->stored != progress.stored);
      wait = urgent ? 0 : std::min(wait, runtime_.tuning().lazy_sync_us);
    }
    if (!runtime_.reached(successor.sent_at + wait)) return;
    runtime_.send(successor.index, Down{runtime_.term(), progress, runtime_.now()});
    successor.sent = progress;
    successor.sent_at = runtime_.now();
    runtime_.wake_at(runtime_.now() + again);
  }

  Runtime& runtime_;
  std::vector<MemberIndex> chain_;
  bool linked_ = false;                     // This replica is in the chain.
  std::optional<MemberIndex> predecessor_;  // The tail, for one that is not.
  std::vector<Successor> successors_;

  Progress heard_;
  Micros echo_ = 0;  // Of a Down that has no answer yet.
  Slot passed_{};
  std::optional<Slot> commit_;  // As the tail has it.
  std::optional<Slot> told_commit_;
  Micros waiting_since_ = 0;
};

}  // namespace

ProtocolKind kind() { return protocol_kind<Chain>("chain"); }

}  // namespace stampede::chain
