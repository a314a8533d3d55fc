#include "sim/campaign.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cinttypes>
#include <csignal>
#include <cstring>
#include <map>
#include <memory>
#include <system_error>

namespace stampede::sim {
namespace {

// In memory that the parent and all workers share.
struct Board {
  struct Desk {
    uint64_t seed = 0;
    bool running = false;
    Totals totals;
  };

  std::atomic<uint64_t> started{0};
  std::atomic<uint64_t> failed{0};
  std::array<Desk, kMaxJobs> desks;
};

[[noreturn]] void throw_errno(const char* call) {
  throw std::system_error(errno, std::generic_category(), call);
}

class Crew {
 public:
  Crew(const Campaign& campaign, const RunSeed& run, std::FILE* failures)
      : campaign_(campaign), run_(run), failures_(failures) {
    void* memory =
        mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw_errno("mmap");
    board_ = new (memory) Board;
  }
  Crew(const Crew&) = delete;
  ~Crew() { munmap(board_, sizeof(Board)); }

  Totals run() {
    for (unsigned job = 0; job < std::min(campaign_.jobs, kMaxJobs); ++job) {
      hire(board_->desks[job]);
    }
    while (!workers_.empty()) reap();

    Totals sum;
    sum.failed = board_->failed;
    for (const Board::Desk& desk : board_->desks) {
      sum.passed += desk.totals.passed;
      sum.fingerprint += desk.totals.fingerprint;
      sum.tally.add(desk.totals.tally);
    }
    return sum;
  }

 private:
  void hire(Board::Desk& desk) {
    std::fflush(nullptr);
    const pid_t worker = fork();
    if (worker < 0) throw_errno("fork");
    if (worker == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      work(desk);
      std::exit(0);  // Not _exit: LeakSanitizer looks at this point.
    }
    workers_[worker] = &desk;
  }

  void work(Board::Desk& desk) noexcept {
    while (board_->failed < campaign_.max_failures) {
      const uint64_t index = board_->started++;
      if (index >= campaign_.seeds) return;
      desk.seed = campaign_.first_seed + index;
      desk.running = true;
      const itimerval limit{{}, {campaign_.cpu_seconds_per_seed, 0}};
      setitimer(ITIMER_VIRTUAL, &limit, nullptr);
      const Report report = run_(desk.seed);
      desk.running = false;
      desk.totals.fingerprint += report.fingerprint;
      desk.totals.tally.add(report.tally);
      if (report.failure.empty()) {
        ++desk.totals.passed;
      } else {
        fail(desk.seed, report.failure);
      }
    }
  }

  void reap() {
    int status = 0;
    const auto worker = workers_.find(wait(&status));
    if (worker == workers_.end()) throw_errno("wait");
    Board::Desk& desk = *worker->second;
    workers_.erase(worker);
    if (status == 0) return;

    std::string why = "crashed with exit status " + std::to_string(WEXITSTATUS(status));
    if (WIFSIGNALED(status)) {
      why = WTERMSIG(status) == SIGVTALRM ? "stuck: out of CPU time"
                                          : std::string("crashed: ") + strsignal(WTERMSIG(status));
    }
    if (!desk.running) return fail(desk.seed, "its worker later " + why);
    fail(desk.seed, why);
    desk.running = false;
    hire(desk);
  }

  void fail(uint64_t seed, const std::string& why) {
    ++board_->failed;
    std::fprintf(failures_, "seed %" PRIu64 ": %s\n", seed, why.c_str());
    std::fflush(failures_);
  }

  const Campaign& campaign_;
  const RunSeed& run_;
  std::FILE* failures_;
  Board* board_;
  std::map<pid_t, Board::Desk*> workers_;
};

}  // namespace

Totals run_campaign(const Campaign& campaign, const RunSeed& run, std::FILE* failures) {
  return Crew(campaign, run, failures).run();
}

}  // namespace stampede::sim
