#include "host/replica/replica_process.h"

#include <sched.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <csignal>

#include "host/log/log.h"
#include "host/replica/attestation.h"
#include "host/replica/chronicle.h"
#include "host/replica/control_link.h"
#include "host/replica/huge_heap.h"
#include "host/replica/mapped_memory.h"
#include "host/replica/status_json.h"
#include "host/replica/text.h"
#include "host/transport/control_socket.h"

namespace stampede {
namespace {

enum : Poller::Flags { kPackets = 1, kDisk = 2, kControl = 4, kSignal = 8 };

constexpr Micros kFirstRetryUs = 10'000;
constexpr Micros kLongestRetryUs = 500'000;

struct Signalled {
  int number;
};

// A handler must never run on a thread that is inside an enclave, so signals are read instead.
Descriptor take_exit_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, kRestartSignal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return Descriptor(or_throw(signalfd(-1, &signals, SFD_CLOEXEC), "cannot read signals"));
}

class ReplicaProcess {
 public:
  explicit ReplicaProcess(const ReplicaOptions& options)
      : options_(options),
        transport_(make_transport(options.network)),
        identity_(options.credential, options.authority),
        disk_(options.data_dir),
        enclave_(options.open_enclave
                     ? load_open_enclave(options.enclave_image, options.allow_simulation, memory_)
                     : load_simulated_enclave(memory_)),
        link_(*enclave_, options.owner_key),
        control_(options.control_socket, poller_, kControl),
        control_link_(options, identity_) {
    poller_.watch(signals_.get(), kSignal);
  }

  void attest() {
    Attestation attestation(options_, identity_, *enclave_, link_);
    for (Micros pause = kFirstRetryUs;; pause = std::min(2 * pause, kLongestRetryUs)) {
      try {
        attestation.run([this] { wait(0, 0); });
        break;
      } catch (const std::system_error& error) {
        const std::string problem = std::string("waiting for the control plane: ") + error.what();
        if (std::exchange(awaited_, problem) != problem) log_line(problem, Level::kWarning);
      }
      const Micros retry_at = monotonic_us() + pause;
      for (Micros now = 0; now < retry_at; now = monotonic_us()) wait(now, retry_at);
    }
    awaited_.reset();
    transport_->set_replicas(link_.status().addresses);
    log_line("started as incarnation " + std::to_string(raw(link_.status().self.incarnation)) +
             " of replica " + std::to_string(raw(options_.replica)) + ", with " +
             kEvidenceKindNames[raw(enclave_->kind())] + " evidence");
  }

  // A lone request costs one wake-up and three system calls: wait, receive and send.
  [[noreturn]] void serve() {
    poller_.watch(transport_->fd(), kPackets);
    poller_.watch(disk_.fd(), kDisk);
    // A thread that does not preempt its sender finds larger batches when it runs.
    const sched_param no_priority{};
    sched_setscheduler(0, SCHED_BATCH, &no_priority);

    const std::function<bool(const DiskCompletion&)> complete = [this](const auto& completion) {
      return link_.deliver(completion);
    };
    for (bool may_have_packets = true;;) {
      const Micros now = monotonic_us();
      link_.tick(now);
      disk_.reap(complete);
      if (may_have_packets && link_.has_room_for_a_batch()) {
        for (const ReceivedPacket& packet : transport_->receive()) link_.deliver(packet.view());
      }
      const Micros deadline = link_.step(*transport_, disk_);
      ++steps_;
      transport_->flush();
      heap_.follow();
      chronicle_.follow(now, link_, disk_);

      const bool may_sleep = transport_->may_sleep();
      may_have_packets = (wait(now, may_sleep ? deadline : now) & kPackets) != 0 || !may_sleep;
    }
  }

 private:
  // Deals with signals and the control socket, and returns what is ready.
  Poller::Flags wait(Micros now, Micros deadline) {
    const Poller::Flags ready = poller_.wait(now, deadline);
    if ((ready & kSignal) != 0) throw Signalled{take_signal()};
    if ((ready & kControl) != 0) control_.serve([this](const auto& line) { return answer(line); });
    return ready;
  }

  // One that stayed pending would reach the next program too.
  int take_signal() const {
    signalfd_siginfo taken{};
    or_throw(read(signals_.get(), &taken, sizeof taken), "cannot read a signal");
    return static_cast<int>(taken.ssi_signo);
  }

  std::string answer(const std::string& command) {
    if (command == "status") {
      return status_json(
          {replica_status(), enclave_->kind(), steps_, transport_->counters(), disk_.statistics()});
    }
    constexpr std::string_view kDirect = "direct ";
    const bool directs = command.rfind(kDirect, 0) == 0;
    if (!directs && command != "snapshot") {
      return outcome_json("the commands are status, snapshot and direct");
    }
    if (awaited_) return outcome_json("the replica is still attesting");
    if (directs) return outcome_json(direct(command.substr(kDirect.size())));
    link_.request_snapshot();
    return outcome_json({});
  }

  std::optional<std::string> direct(const std::string& hex) {
    try {
      if (auto refusal = link_.direct(from_hex(hex))) return refusal;
    } catch (const std::invalid_argument& error) {
      return error.what();
    }
    transport_->set_replicas(link_.status().addresses);
    return std::nullopt;
  }

  ReplicaStatus replica_status() {
    if (!awaited_) return link_.status();
    ReplicaStatus status;
    status.self.id = options_.replica;
    status.problem = *awaited_;
    return status;
  }

  const ReplicaOptions& options_;
  HugeHeap heap_;
  const Descriptor signals_ = take_exit_signals();
  Poller poller_;
  const std::unique_ptr<Transport> transport_;
  const TlsIdentity identity_;
  DirectoryDisk disk_;
  MappedMemory memory_;
  const std::unique_ptr<Enclave> enclave_;
  EnclaveLink link_;
  // After the port and the directory, which a second copy of this replica would fail to take.
  ControlSocket control_;
  ControlLink control_link_;
  std::optional<std::string> awaited_ = "waiting for the control plane";  // Until provisioned.
  uint64_t steps_ = 0;
  Chronicle chronicle_;
};

}  // namespace

Ending run_replica(const ReplicaOptions& options) {
  start_log("replica-" + std::to_string(raw(options.replica)));
  try {
    ReplicaProcess process(options);
    process.attest();
    process.serve();
  } catch (const Signalled& signal) {
    const bool restarts = signal.number == kRestartSignal;
    log_line(restarts ? "restarting" : "exiting on a signal");
    return restarts ? Ending::kRestart : Ending::kExit;
  }
}

}  // namespace stampede
