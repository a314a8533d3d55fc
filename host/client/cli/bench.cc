#include "host/client/cli/bench.h"

#include <cstdio>

#include "host/client/cli/failure.h"
#include "host/client/cli/progress_bar.h"
#include "host/client/cli/stop_signal.h"
#include "host/client/connection.h"
#include "host/client/kv_client.h"

namespace stampede {
namespace {

constexpr uint64_t kMaxBytesInFlight = uint64_t{4} << 30;
constexpr size_t kRequestOverheadBytes = 64;
constexpr size_t kLoadWindowOperations = 4096;
// An open loop sends in bursts at least this far apart, or it would never sleep. The wait counts
// as latency.
constexpr Micros kBurstIntervalUs = 50;
// So that replies are still read when arrivals come faster than they can be made.
constexpr uint64_t kMaxBurst = 16'384;

Micros to_us(double seconds) { return static_cast<Micros>(seconds * 1e6); }

class Bench : private CompletionSink {
 public:
  Bench(const ClientOptions& options, const BenchSettings& settings)
      : settings_(settings),
        workload_(settings.mix, settings.keys, settings.value_size, settings.seed),
        connection_(options, *this) {}

  BenchResult run() {
    start({0, Action::kRead}, connection_.now());  // Fails with the cause if there is no cluster.
    drain();
    if (!settings_.skip_load) load();
    if (settings_.seconds > 0) measure();
    return std::move(result_);
  }

 private:
  struct Open {
    Task task;
    Micros began = 0;  // In an open loop, when it was due: a late start counts as latency.
    bool fast = true;
  };

  void load() {
    const size_t window =
        std::min(kLoadWindowOperations,
                 kMaxOpenUploadBytes / (settings_.value_size + kRequestOverheadBytes));
    for (uint64_t key = 0; key < settings_.keys;) {
      for (; key < settings_.keys && open_count() < window; ++key) {
        start({key, Action::kUpdate}, connection_.now());
      }
      turn(kNever);
      show("loading", key, settings_.keys);
    }
    drain();
  }

  void measure() {
    const StopSignal stop;
    first_arrival_ = monotonic_us();
    const Micros start = first_arrival_ + to_us(settings_.warmup_seconds);
    result_.tally = Tally(start, start + to_us(settings_.seconds));
    measuring_ = true;
    offer_load("warming up", first_arrival_, start, stop);

    if (settings_.announce) std::fputs("measuring\n", stderr);
    const CpuClocks cpu_before = CpuClocks::read(settings_.replica_pids);
    const ClientStatus before = connection_.status();
    const TransportCounters transport_before = connection_.transport_counters();
    result_.shed = result_.misses = 0;
    offer_load("measuring", start, result_.tally.end(), stop);
    result_.cpu = CpuClocks::read(settings_.replica_pids).since(cpu_before);
    const ClientStatus after = connection_.status();
    result_.packets =
        after.packets_sent + after.packets_received - before.packets_sent - before.packets_received;
    result_.retries = after.retries - before.retries;
    result_.sequenced = after.sequenced;
    const TransportCounters& transport = connection_.transport_counters();
    result_.work_requests = transport.work_requests - transport_before.work_requests;
    result_.doorbells = transport.doorbells - transport_before.doorbells;

    result_.tally.finish(connection_.now() + 1);
    if (settings_.rate > 0) shed_overdue();
    drain();
  }

  void offer_load(const char* phase, Micros from, Micros until, const StopSignal& stop) {
    while (connection_.now() < until && !stop.raised()) {
      const Micros next_start = settings_.rate > 0 ? start_due() : start_missing();
      turn(std::min(until, next_start));
      show(phase, std::max(from, connection_.now()) - from, until - from);
    }
  }

  Micros start_missing() {
    for (size_t open = open_count(); open < settings_.clients; ++open) {
      start(workload_.next(), connection_.now());
    }
    return kNever;
  }

  Micros due_time(uint64_t arrival) const {
    return first_arrival_ + to_us(static_cast<double>(arrival) / settings_.rate);
  }

  Micros start_due() {
    const Micros now = connection_.now();
    const uint64_t shed_before = result_.shed;
    for (uint64_t burst = 0; burst < kMaxBurst; ++burst) {
      const Micros due = due_time(arrivals_);
      if (due > now) return std::max(due, now + (burst == 0 ? 0 : kBurstIntervalUs));
      start(workload_.next(), due);
      ++arrivals_;
      if (result_.shed == shed_before) continue;
      // The queue stays full until answers come, so making the others would only waste CPU.
      shed_until(now);
      return now + kBurstIntervalUs;
    }
    return now;
  }

  void shed_until(Micros time) {
    if (due_time(arrivals_) >= time) return;
    const auto overdue = static_cast<uint64_t>(static_cast<double>(time - due_time(arrivals_)) *
                                               settings_.rate / 1e6);
    arrivals_ += overdue;
    result_.shed += overdue;
    result_.tally.failed(time, overdue);
  }

  void shed_overdue() {
    start_due();
    shed_until(result_.tally.end());
  }

  void drain() {
    while (open_count() > 0) turn(kNever);
  }

  void turn(Micros until) {
    const size_t open_before = open_count();
    const Micros deadline = connection_.send();
    if (open_count() == open_before) {  // Or else some timed out, and their places are free.
      connection_.wait(std::min({deadline, until, connection_.now() + Tally::kTickUs}));
    }
    connection_.receive();
    if (fatal_) throw Failure(*fatal_);
  }

  void show(const char* phase, uint64_t done, uint64_t total) {
    progress_.show(connection_.now(), phase, static_cast<double>(done) / static_cast<double>(total),
                   successes_, result_.tally.total().errors);
  }

  size_t open_count() const { return open_.size() - free_tags_.size(); }

  void start(const Task& task, Micros began) {
    if (free_tags_.empty()) {
      free_tags_.push_back(open_.size());
      open_.emplace_back();
    }
    const uint32_t tag = free_tags_.back();
    free_tags_.pop_back();
    open_[tag] = {task, began};
    submit(tag);
  }

  void submit(uint32_t tag, const kv::Result* page = nullptr) {
    const Task& task = open_[tag].task;
    const Outcome outcome = connection_.submit(tag, access(task), workload_.encode(task, page));
    if (outcome == Outcome::kOverloaded && measuring_) {
      ++result_.shed;
      result_.tally.failed(connection_.now());
      free_tags_.push_back(tag);
    } else if (outcome != Outcome::kOk) {
      fail(tag, explain(outcome, access(task), connection_.status()));
    }
  }

  static Access access(const Task& task) { return task.writes() ? Access::kWrite : Access::kRead; }

  void complete(const Completion& completion) override {
    const auto tag = static_cast<uint32_t>(completion.tag);
    Open& open = open_[tag];
    if (completion.outcome != Outcome::kOk) {
      return fail(tag, explain(completion.outcome, access(open.task), connection_.status()));
    }
    if (!kv::decode_result(completion.result, reply_)) reply_.error = kv::Error::kMalformed;
    if (reply_.error != kv::Error::kNone) return fail(tag, explain(reply_.error));

    open.fast = open.fast && completion.fast;
    if (reply_.pin != 0) return submit(tag, &reply_);
    if (open.task.action == Action::kReadThenUpdate) {
      open.task.action = Action::kUpdate;
      return submit(tag);
    }
    if (open.task.action == Action::kRead && reply_.items.empty()) ++result_.misses;
    ++successes_;
    workload_.finished(open.task);
    result_.tally.succeeded(open.began, connection_.now(), open.fast);
    free_tags_.push_back(tag);
  }

  void fail(uint32_t tag, Error error) {
    free_tags_.push_back(tag);
    result_.tally.failed(connection_.now());
    result_.last_error = error.message;
    if (!measuring_ || error.cause == Cause::kRolledBack) fatal_ = std::move(error);
  }

  const BenchSettings& settings_;
  Workload workload_;
  Connection connection_;
  ProgressBar progress_;

  std::vector<Open> open_;  // By tag.
  std::vector<uint32_t> free_tags_;
  kv::Result reply_;

  bool measuring_ = false;  // Errors are counted, where before they end the run.
  Micros first_arrival_ = 0;
  uint64_t arrivals_ = 0;
  uint64_t successes_ = 0;
  std::optional<Error> fatal_;
  BenchResult result_;
};

}  // namespace

BenchResult run_bench(ClientOptions options, const BenchSettings& settings) {
  ClientConfig& core = options.core;
  core.max_batch = settings.batch;
  if (settings.rate == 0) {
    const uint64_t bytes = settings.clients * (settings.value_size + kRequestOverheadBytes);
    if (bytes > kMaxBytesInFlight) {
      throw Failure(ExitCode::kBadInput, "--clients times --value-size is over 4 GiB");
    }
    core.max_queued_operations = std::max(core.max_queued_operations, settings.clients);
    core.max_queued_bytes = std::max(core.max_queued_bytes, bytes);
  }
  return Bench(options, settings).run();
}

}  // namespace stampede
