#include "host/client/cli/history.h"

#include <fstream>
#include <random>

#include "host/client/cli/stop_signal.h"
#include "host/client/kv_client.h"
#include "host/transport/poller.h"

namespace stampede {
namespace {

enum class Kind : uint8_t { kGet, kPut, kDel, kCas };
constexpr std::array kKindNames = {"get", "put", "del", "cas"};
constexpr std::array kKindDeck = {Kind::kGet, Kind::kGet, Kind::kGet, Kind::kPut,
                                  Kind::kPut, Kind::kCas, Kind::kCas, Kind::kDel};

// One value in kLargeOdds is padded, to cross in several packets.
constexpr unsigned kLargeOdds = 16;
constexpr size_t kLargeBytes = 4000;
constexpr Micros kMaxSleepUs = 100'000;

struct Request {
  uint32_t client = 0;
  Kind kind{};
  std::string key;
  std::string value;
  std::string expect;  // Empty for a missing key.
  int64_t call_ns = 0;
};

int64_t clock_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// A short name for any bytes, which is safe in JSON.
std::string name_of(const std::string& value) {
  return value.empty() ? "" : std::to_string(std::hash<std::string>()(value));
}

// Unless it is `blind`, each one also returns the value that it found, which makes the check far
// stricter.
kv::Operation operation_for(const Request& request, bool blind) {
  const ByteView key(request.key);
  const kv::Put put{key, ByteView(request.value), !blind};
  if (request.kind == Kind::kGet) return kv::Range{key};
  if (request.kind == Kind::kPut) return put;
  if (request.kind == Kind::kDel) return kv::DeleteRange{key, {}, !blind};
  const auto target =
      request.expect.empty() ? kv::CompareTarget::kVersion : kv::CompareTarget::kValue;
  const kv::Compare compare{key, target, kv::Relation::kEqual, 0, ByteView(request.expect)};
  return kv::Txn{{compare}, {put}, {kv::Range{key}}};
}

std::string value_found(const KvReply& reply) {
  if (!reply.replies.empty()) return value_found(reply.replies[0]);
  return reply.entries.empty() ? "" : reply.entries[0].value;
}

class Recorder {
 public:
  Recorder(const ClientOptions& options, const HistorySettings& settings)
      : settings_(settings),
        out_(settings.path),
        next_start_(settings.clients),
        store_(options, Driver::kCaller) {}

  void run() {
    const StopSignal stop;
    const Micros end = monotonic_us() + static_cast<Micros>(settings_.seconds * 1e6);
    for (;;) {
      if (!out_.flush()) {
        throw std::system_error(errno, std::generic_category(), "cannot write " + settings_.path);
      }
      const Micros now = monotonic_us();
      const bool over = now >= end || stop.raised();
      if (over && open_ == 0) return;
      store_.poll(over ? kMaxSleepUs : start_due(now));
    }
  }

 private:
  // Returns the time until the next client is due.
  Micros start_due(Micros now) {
    Micros sleep = kMaxSleepUs;
    for (uint32_t client = 0; client < settings_.clients; ++client) {
      if (next_start_[client] <= now) start(client);
      sleep = std::min(sleep, next_start_[client] - now);
    }
    return sleep;
  }

  void start(uint32_t client) {
    Request request{client, kKindDeck[random_() % kKindDeck.size()]};
    if (settings_.blind && request.kind == Kind::kCas) request.kind = Kind::kGet;
    request.key = "history/" + std::to_string(settings_.seed) + "/" +
                  std::to_string(random_() % settings_.keys);
    if (request.kind == Kind::kPut || request.kind == Kind::kCas) {
      request.value = std::to_string(random_());
      if (random_() % kLargeOdds == 0) request.value.resize(kLargeBytes, '.');
    }
    if (request.kind == Kind::kCas) request.expect = likely_values_[request.key];
    next_start_[client] = kNever;
    ++open_;
    request.call_ns = clock_ns();
    store_.execute(operation_for(request, settings_.blind),
                   [this, request](Result<KvReply> reply) { finish(request, reply); });
  }

  void finish(const Request& request, Result<KvReply>& reply) {
    const int64_t return_ns = clock_ns();
    const std::string saw = reply ? value_found(*reply) : "";
    const bool blind = settings_.blind && request.kind != Kind::kGet;
    const char* outcome = "committed";
    if (!reply) outcome = reply.error().effect == Effect::kNone ? "refused" : "undecided";
    out_ << R"({"client":)" << request.client << R"(,"kind":")" << kKindNames[raw(request.kind)]
         << R"(","key":")" << request.key << R"(","value":")" << name_of(request.value)
         << R"(","expect":")" << name_of(request.expect) << R"(","outcome":")" << outcome
         << R"(","saw":")" << name_of(saw) << R"(","call_ns":)" << request.call_ns
         << R"(,"return_ns":)" << return_ns << (blind ? R"(,"blind":true)" : "") << "}\n";
    if (reply) {
      const bool wrote = request.kind == Kind::kCas ? reply->succeeded : request.kind != Kind::kGet;
      likely_values_[request.key] = wrote ? request.value : saw;
    }
    std::exponential_distribution<double> pause_us(settings_.rate / settings_.clients / 1e6);
    next_start_[request.client] = monotonic_us() + static_cast<Micros>(pause_us(random_));
    --open_;
  }

  const HistorySettings& settings_;
  std::ofstream out_;
  // Not from the seed: processes that share their keys must not share their values.
  std::mt19937_64 random_{uint64_t{std::random_device()()} << 32 | std::random_device()()};
  std::map<std::string, std::string> likely_values_;
  std::vector<Micros> next_start_;  // By client. kNever while it has an operation open.
  size_t open_ = 0;
  KvClient store_;  // Last, for its callbacks use the rest.
};

}  // namespace

void record_history(const ClientOptions& options, const HistorySettings& settings) {
  Recorder(options, settings).run();
}

}  // namespace stampede
