// stampede-client: the load generators, and the control plane's way to the log.
#include "host/client/cli/bench.h"
#include "host/client/cli/failure.h"
#include "host/client/cli/govern.h"
#include "host/client/cli/history.h"
#include "host/client/cli/number_option.h"
#include "host/client/kv_client.h"

namespace stampede {
namespace {

constexpr double kMaxKeys = 1e9;
constexpr double kMaxRate = 1e9;

struct Arguments {
  std::string config;
  double timeout_seconds = 5;
  BenchSettings bench;
  bool json = false;
  HistorySettings history;

  ClientOptions options() const {
    ClientOptions loaded = ClientOptions::load(config);
    loaded.core.timeout_us = static_cast<Micros>(timeout_seconds * 1e6);
    return loaded;
  }
};

void add_bench(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("bench", "Measure a workload on keys that start 'user'");
  BenchSettings& bench = arguments.bench;
  const auto choose_mix = [&bench](const std::string& name) {
    const auto named = [&](const Mix& mix) { return mix.name == name; };
    const auto* mix = std::find_if(kMixes.begin(), kMixes.end(), named);
    if (mix == kMixes.end()) throw CLI::ValidationError("--workload", "must be a to f, or write");
    bench.mix = *mix;
  };
  command.add_option_function<std::string>("--workload", choose_mix, "YCSB's a to f, or write")
      ->default_str(std::string(bench.mix.name));
  add_number(command, "--value-size", bench.value_size, 0, kMaxValueBytes, "Bytes in a value");
  add_number(command, "--keys", bench.keys, 1, kMaxKeys, "Keys to load and use");
  add_number(command, "--clients", bench.clients, 1, 1e6, "Operations kept in flight");
  add_number(command, "--batch", bench.batch, 1, 1e6, "The most operations in a packet");
  add_number(command, "--rate", bench.rate, 0.001, kMaxRate, "Send this many a second, open-loop");
  add_number(command, "--seconds", bench.seconds, 0, kMaxSeconds, "The timed phase; 0 only loads");
  add_number(command, "--warmup", bench.warmup_seconds, 0, kMaxSeconds, "Seconds before it");
  command.add_flag("--no-load", bench.skip_load, "The keys are there already");
  command.add_flag("--announce", bench.announce, "Say when the timed phase begins");
  command.add_option("--seed", bench.seed, "For the choice of keys and values");
  command.add_option("--replica-pid", bench.replica_pids, "A local replica, to measure its CPU");
  command.add_flag("--json", arguments.json, "Print one line of JSON");
  command.callback([&] {
    const BenchResult result = run_bench(arguments.options(), bench);
    if (bench.seconds > 0) (arguments.json ? print_json : print_summary)(bench, result);
  });
}

void add_history(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("history", "Record a history to check for linearizability");
  HistorySettings& history = arguments.history;
  command.add_option("--out", history.path, "The file to write")->required();
  add_number(command, "--clients", history.clients, 1, 1024, "Concurrent callers");
  add_number(command, "--keys", history.keys, 1, 1e4, "Keys that they share");
  add_number(command, "--seconds", history.seconds, 0, kMaxSeconds, "Or until SIGINT or SIGTERM");
  add_number(command, "--rate", history.rate, 1, kMaxRate, "The most operations a second");
  command.add_option("--seed", history.seed, "Names the keys, which must not exist yet");
  command.add_flag("--blind", history.blind, "Only plain gets, puts and deletes, as abd needs");
  command.callback([&] { record_history(arguments.options(), history); });
}

void run(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Loads, measures and governs a Stampede cluster.");
  app.require_subcommand(1);
  app.add_option("--config", arguments.config, "The cluster's client.json")->required();
  add_timeout(app, arguments.timeout_seconds);
  add_bench(app, arguments);
  add_history(app, arguments);
  app.add_subcommand("govern", "As the control plane, run the JSON operation on standard input")
      ->callback([&] { run_govern(arguments.options()); });
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    app.exit(help);
  }
}

}  // namespace
}  // namespace stampede

int main(int argc, char** argv) {
  return stampede::exit_code_of([&] { stampede::run(argc, argv); });
}
