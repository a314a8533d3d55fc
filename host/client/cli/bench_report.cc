#include <cstdio>
#include <nlohmann/json.hpp>

#include "host/client/cli/bench.h"

namespace stampede {
namespace {

using Json = nlohmann::ordered_json;

// Null if either is missing.
Json ratio(std::optional<double> amount, uint64_t count) {
  return amount && count != 0 ? Json(*amount / static_cast<double>(count)) : Json();
}

Json figures(const BenchSettings& settings, const BenchResult& result) {
  const Tally& tally = result.tally;
  const Counts& total = tally.total();
  const Micros length = tally.end() - tally.start();
  const bool open_loop = settings.rate > 0;
  Json report;
  report["workload"] = settings.mix.name;
  report["value_size"] = settings.value_size;
  report["keys"] = settings.keys;
  report["clients"] = open_loop ? Json() : Json(settings.clients);
  report["rate"] = open_loop ? Json(settings.rate) : Json();
  report["seconds"] = ratio(length, 1'000'000);
  report["path"] = result.sequenced ? "sequenced" : "host-only";
  report["ops"] = total.ops;
  report["ops_per_s"] = ratio(total.ops * 1'000'000, std::max<Micros>(length, 1));
  report["p50_us"] = tally.latencies().quantile(0.5);
  report["p99_us"] = tally.latencies().quantile(0.99);
  report["p999_us"] = tally.latencies().quantile(0.999);
  report["max_us"] = tally.latencies().quantile(1);
  report["errors"] = total.errors;
  report["shed"] = result.shed;
  report["misses"] = result.misses;
  report["last_error"] = result.last_error.empty() ? Json() : Json(result.last_error);
  report["fast_path_share"] = ratio(total.fast, std::max<uint64_t>(total.ops, 1));
  report["longest_stall_ms"] = ratio(tally.longest_stall(), 1000);
  report["busiest_replica_cpu_us_per_op"] = ratio(result.cpu.busiest_replica(), total.ops);
  report["client_cpu_us_per_op"] = ratio(result.cpu.client, total.ops);
  report["machine_cpu_us_per_op"] = ratio(result.cpu.machine, total.ops);
  report["packets_per_op"] = ratio(result.packets, total.ops);
  report["retries"] = result.retries;
  if (result.work_requests != 0) {
    report["client_work_requests_per_op"] = ratio(result.work_requests, total.ops);
    report["client_doorbells_per_op"] = ratio(result.doorbells, total.ops);
  }
  return report;
}

}  // namespace

void print_json(const BenchSettings& settings, const BenchResult& result) {
  Json report = figures(settings, result);
  Json& timeline = report["timeline"] = Json::array();
  for (const Counts& tick : result.tally.timeline()) {
    timeline.push_back({{"ops", tick.ops}, {"fast", tick.fast}, {"errors", tick.errors}});
  }
  std::puts(report.dump().c_str());
}

void print_summary(const BenchSettings& settings, const BenchResult& result) {
  const Json report = figures(settings, result);
  const auto line = [&](const char* label, const char* field, int decimals, const char* unit) {
    if (report[field].is_null()) return;
    std::printf("%-24s %12.*f%s\n", label, decimals, report[field].get<double>(), unit);
  };
  std::printf("workload %s, %s\n", report["workload"].get<std::string>().c_str(),
              report["path"].get<std::string>().c_str());
  line("throughput", "ops_per_s", 0, " ops/s");
  line("median latency", "p50_us", 0, " us");
  line("99th percentile", "p99_us", 0, " us");
  line("longest stall", "longest_stall_ms", 1, " ms");
  line("fast path share", "fast_path_share", 3, "");
  line("busiest replica's CPU", "busiest_replica_cpu_us_per_op", 2, " us/op");
  line("errors", "errors", 0, "");
  if (result.shed != 0) line("  of them never sent", "shed", 0, "");
  if (result.misses != 0) line("reads of missing keys", "misses", 0, "");
  if (!result.last_error.empty()) std::printf("last error: %s\n", result.last_error.c_str());
}

}  // namespace stampede
