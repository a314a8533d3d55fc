// stampede-sim: runs seeds of the simulator, and reports what they reached.
#include <getopt.h>

#include <charconv>
#include <cinttypes>
#include <cstring>
#include <optional>
#include <stdexcept>

#include "enclave/protocols/catalog.h"
#include "sim/campaign.h"
#include "sim/coverage.h"

namespace stampede::sim {
namespace {

constexpr const char* kUsage =
    R"(Runs the real replica and client code on a simulated network, sequencer and disks.

usage: stampede-sim [--first SEED] [--seeds COUNT] [--jobs N] [--max-failures N]
                    [--require-coverage] [--protocol NAME]
       stampede-sim --seed SEED [--trace] [--protocol NAME]

  --protocol NAME     ordered (the default), raft, chain, abd, allconcur, or the program's own
  --first SEED        the first seed (default 1)
  --seeds COUNT       how many seeds to run (default 1000)
  --jobs N            worker processes (default 1)
  --max-failures N    stop once so many seeds have failed (default 10)
  --require-coverage  fail if some fault or rare path was never reached
  --seed SEED         run one seed in this process, as a debugger needs
  --trace             print every packet, fault and commit of that seed
)";

struct Options {
  Campaign campaign;
  ClusterSettings cluster;  // Only its protocol counts.
  std::optional<uint64_t> seed;
  bool trace = false;
  bool require_coverage = false;
  bool help = false;
};

uint64_t parse_number(const char* name, const char* digits, uint64_t low, uint64_t high) {
  uint64_t value = 0;
  const char* end = digits + std::strlen(digits);
  const auto [stop, error] = std::from_chars(digits, end, value);
  if (error != std::errc() || stop != end || value < low || value > high) {
    throw std::invalid_argument(std::string("--") + name + " needs a number from " +
                                std::to_string(low) + " to " + std::to_string(high));
  }
  return value;
}

Options parse_options(int argc, char** argv) {
  static constexpr std::array<option, 10> kOptions = {
      {{"first", required_argument, nullptr, 'f'},
       {"seeds", required_argument, nullptr, 'n'},
       {"jobs", required_argument, nullptr, 'j'},
       {"max-failures", required_argument, nullptr, 'm'},
       {"seed", required_argument, nullptr, 's'},
       {"protocol", required_argument, nullptr, 'p'},
       {"trace", no_argument, nullptr, 't'},
       {"require-coverage", no_argument, nullptr, 'c'},
       {"help", no_argument, nullptr, 'h'}}};
  Options options;
  opterr = 0;
  int index = 0;
  for (int letter; (letter = getopt_long(argc, argv, "", kOptions.data(), &index)) != -1;) {
    const auto number = [&](uint64_t low, uint64_t high = INT64_MAX) {
      return parse_number(kOptions.at(index).name, optarg, low, high);
    };
    if (letter == 'f') options.campaign.first_seed = number(0);
    if (letter == 'n') options.campaign.seeds = number(1);
    if (letter == 'j') options.campaign.jobs = static_cast<unsigned>(number(1, kMaxJobs));
    if (letter == 'm') options.campaign.max_failures = number(1);
    if (letter == 's') options.seed = number(0);
    if (letter == 'p') options.cluster.protocol = optarg;
    if (letter == 't') options.trace = true;
    if (letter == 'c') options.require_coverage = true;
    if (letter == 'h') options.help = true;
    if (letter == '?') {
      throw std::invalid_argument(std::string("unknown or incomplete option ") + argv[optind - 1]);
    }
  }
  if (optind < argc) throw std::invalid_argument(std::string("unexpected word ") + argv[optind]);
  if (options.trace && !options.seed) throw std::invalid_argument("--trace needs --seed");
  if (const char* error = application_error(options.cluster)) throw std::invalid_argument(error);
  return options;
}

int run_one(const Options& options, uint64_t seed) {
  // A trace must be whole up to a crash.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const Report report = run_seed(seed, options.trace ? stdout : nullptr, options.cluster.protocol);
  std::printf("seed %" PRIu64 ": %s, fingerprint %016" PRIx64 "\n", seed,
              report.failure.empty() ? "passed" : report.failure.c_str(), report.fingerprint);
  return report.failure.empty() ? 0 : 1;
}

// Prints a table, and adds the names of the zeros in it to `unreached`.
template <size_t N>
void print_counts(const char* title, const std::array<const char*, N>& names,
                  const std::array<uint64_t, N>& counts, std::string_view protocol,
                  std::string& unreached) {
  std::printf("%s\n", title);
  for (size_t i = 0; i < N; ++i) {
    std::printf("  %-24s %10" PRIu64 "%s", names[i], counts[i],
                i % 2 == 1 || i + 1 == N ? "\n" : "    ");
    if (counts[i] == 0 && should_reach(protocol, names[i]))
      unreached += std::string(" ") + names[i];
  }
}

int run_many(const Options& options) {
  const auto run = [&](uint64_t seed) { return run_seed(seed, nullptr, options.cluster.protocol); };
  const Totals totals = run_campaign(options.campaign, run, stdout);
  std::string unreached;
  print_counts("Simulated faults and outcomes", kEventNames, totals.tally.events,
               options.cluster.protocol, unreached);
  print_counts("Paths in the replicas", kCounterNames, totals.tally.replicas.values,
               options.cluster.protocol, unreached);
  if (!unreached.empty()) std::printf("never reached:%s\n", unreached.c_str());
  std::printf("%" PRIu64 " simulated runs passed, %" PRIu64 " failed, fingerprint %016" PRIx64 "\n",
              totals.passed, totals.failed, totals.fingerprint);
  return totals.failed > 0 || (options.require_coverage && !unreached.empty()) ? 1 : 0;
}

}  // namespace
}  // namespace stampede::sim

int main(int argc, char** argv) {
  using namespace stampede::sim;
  try {
    const Options options = parse_options(argc, argv);
    if (options.help) return std::fputs(kUsage, stdout) < 0 ? 1 : 0;
    return options.seed ? run_one(options, *options.seed) : run_many(options);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "stampede-sim: %s\n", error.what());
    return 2;
  }
}
