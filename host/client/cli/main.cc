// stampede-client: the data-path commands that `stampede` hands over to.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "host/client/cli/bench.h"
#include "host/client/cli/failure.h"
#include "host/client/cli/govern.h"
#include "host/client/cli/history.h"
#include "host/client/cli/key_commands.h"
#include "host/transport/descriptor.h"

namespace stampede {
namespace {

constexpr double kMaxSeconds = 7 * 24 * 3600;
constexpr double kMaxKeys = 1e9;
constexpr double kMaxRate = 1e9;

struct Arguments {
  std::string config;
  double timeout_seconds = 5;
  KeyArguments key;
  BenchSettings bench;
  bool json = false;
  HistorySettings history;

  ClientOptions options() const {
    ClientOptions loaded = ClientOptions::load(config);
    loaded.core.timeout_us = static_cast<Micros>(timeout_seconds * 1e6);
    return loaded;
  }
};

// Unlike CLI::Range, it refuses NaN, and prints its bounds as a person would write them.
template <class Number>
void add_number(CLI::App& command, const std::string& name, Number& number, double least,
                double most, const std::string& help) {
  const auto check = [=](const std::string& text) {
    double value = 0;
    if (CLI::detail::lexical_cast(text, value) && value >= least && value <= most) {
      return std::string();
    }
    std::ostringstream problem;
    problem << std::setprecision(12) << "must be from " << least << " to " << most;
    return problem.str();
  };
  CLI::Option* option = command.add_option(name, number, help)->check(check);
  if (number >= least && number <= most) option->capture_default_str();
}

CLI::App& add_key_command(CLI::App& app, Arguments& arguments, const std::string& name,
                          void (*run)(const ClientOptions&, const KeyArguments&),
                          const std::string& help) {
  CLI::App& command = *app.add_subcommand(name, help);
  // As plain strings: CLI11 would split "[a,b]" if it were given a vector to fill.
  const auto add_operand = [&arguments](const std::string& text) {
    arguments.key.operands.push_back(text);
  };
  command.add_option_function<std::string>("KEY", add_operand);
  if (run == run_put) command.add_option_function<std::string>("VALUE", add_operand);
  command.add_option("--key-fd", arguments.key.key_fd, "Read KEY from this descriptor instead");
  command.add_flag("--hex", arguments.key.hex, "The operands are hexadecimal digits");
  command.callback([&arguments, run] { run(arguments.options(), arguments.key); });
  return command;
}

void add_key_commands(CLI::App& app, Arguments& arguments) {
  add_key_command(app, arguments, "put", run_put, "Store VALUE, or standard input, under KEY");
  CLI::App& get = add_key_command(app, arguments, "get", run_get, "Print the value of KEY");
  get.add_flag("--keys-only", arguments.key.keys_only, "Leave the values out")
      ->needs(get.add_flag("--prefix", arguments.key.prefix, "List the keys that start with KEY"));
  add_key_command(app, arguments, "del", run_del, "Delete KEY")
      .add_flag("--prefix", arguments.key.prefix, "Delete the keys that start with KEY");
}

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
  CLI::App app("Reads, writes and measures a Stampede cluster.");
  app.require_subcommand(1);
  app.add_option("--config", arguments.config, "The cluster's client.json")->required();
  add_number(app, "--timeout", arguments.timeout_seconds, 0.001, kMaxSeconds,
             "Seconds before an operation fails");
  add_key_commands(app, arguments);
  add_bench(app, arguments);
  add_history(app, arguments);
  app.add_subcommand("govern", "As the control plane, run the JSON operation on standard input")
      ->callback([&] { run_govern(arguments.options()); });
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    app.exit(help);
  }
  const bool written = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
  or_throw(written ? 0 : -1, "cannot write the output");
}

}  // namespace
}  // namespace stampede

int main(int argc, char** argv) {
  try {
    stampede::run(argc, argv);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "stampede: %s\n", error.what());
    const auto* failure = dynamic_cast<const stampede::Failure*>(&error);
    return static_cast<int>(failure != nullptr ? failure->code() : stampede::ExitCode::kBadInput);
  }
}
