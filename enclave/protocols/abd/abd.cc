#include "enclave/protocols/abd/abd.h"

#include "enclave/protocols/abd/coordinator.h"
#include "enclave/protocols/abd/sweep.h"
#include "enclave/protocols/raft/raft.h"
#include "enclave/wire/governance.h"

namespace stampede::abd {
namespace {

class Abd final : public Protocol {
 public:
  explicit Abd(Runtime& runtime) : runtime_(runtime) {}

  void on_term() override {
    raft_.on_term();
    holder_.on_term();
    coordinator_.on_term();
    sweep_.on_term();
    runtime_.route_clients(Route{{}, {}, {}, true});
  }

  void on_request(const Record& request, ByteView record) override {
    if (request.caller.client != kControlPlane) return coordinator_.on_request(request);
    if (runtime_.leads()) raft_.on_request(request, record);
  }

  bool on_message(MemberIndex from, Reader& messages) override {
    if (!Messages::has_next(messages)) return raft_.on_message(from, messages);
    return Messages::dispatch_one(messages, [&](const auto& message) { on(from, message); });
  }

  void step() override {
    if (runtime_.in_term()) {
      holder_.step();
      coordinator_.step();
      if (runtime_.suspicious() && !sweep_.running()) sweep_.begin();
      if (sweep_.step()) runtime_.recovered();
      if (runtime_.leads()) leave_mark();
    }
    raft_.step();
  }

  void on_complaint() override { raft_.on_complaint(); }
  bool supports(MemberIndex candidate) override { return raft_.supports(candidate); }
  bool answers(Slot slot) override { return raft_.answers(slot); }
  bool serving() const override { return raft_.serving(); }
  std::string problem() const override {
    return runtime_.suspicious() ? "reading the others' registers" : "";
  }

  void gather() override { sweep_.begin(); }
  bool gathered() const override { return !sweep_.running(); }

 private:
  void on(MemberIndex /*from*/, const Stable& stable) { holder_.mark_stable(stable.keys); }
  template <class Message>
  void on(MemberIndex from, const Message& message) {
    if (!runtime_.is_current(from, message.term)) return;
    if constexpr (std::is_same_v<Message, Tags> || std::is_same_v<Message, Stored>) {
      coordinator_.on(from, message);
    } else if constexpr (std::is_same_v<Message, Page>) {
      sweep_.on(from, message);
    } else {
      holder_.on(from, message);
    }
  }

  // The control plane and the clients notice a rollback of all disks by the log's newest write. It
  // shares each disk with the registers, so it gets one soon after they change.
  void leave_mark() {
    mark_due_ = holder_.take_changed() || mark_due_;
    if (!mark_due_ || runtime_.committed() < runtime_.log().end() ||
        !runtime_.reached(next_mark_at_)) {
      return;
    }
    raft_.propose(runtime_.empty_write());
    mark_due_ = false;
    next_mark_at_ = runtime_.now() + runtime_.tuning().min_timeout_us;
  }

  Runtime& runtime_;
  raft::Raft raft_{runtime_};
  Holder holder_{runtime_};
  Coordinator coordinator_{runtime_, holder_};
  Sweep sweep_{runtime_, holder_};
  bool mark_due_ = false;
  Micros next_mark_at_ = 0;
};

}  // namespace

ProtocolKind kind() {
  ProtocolKind made = protocol_kind<Abd>("abd");
  made.make_store = [](const StoreSettings& settings, HostMemory& host,
                       Random& random) -> std::unique_ptr<StateMachine> {
    return std::make_unique<Registers>(settings, host, random);
  };
  return made;
}

}  // namespace stampede::abd
