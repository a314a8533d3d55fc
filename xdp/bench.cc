#include "xdp/bench.h"

#include <bpf/bpf.h>
#include <net/ethernet.h>
#include <netinet/ip.h>

#include <algorithm>
#include <cstdio>

#include "enclave/wire/limits.h"
#include "xdp/xdp_path.h"

namespace stampede {
namespace {

constexpr int kRuns = 11;
constexpr int kPacketsPerRun = 20'000;
constexpr GroupId kGroup{1};
constexpr UdpAddress kSender{0x0a000001, 7000};
constexpr UdpAddress kGroupAddress{0x0a000064, 7000};

enum class Checksum : uint8_t { kFinished, kOffloaded };

Bytes make_frame(UdpAddress to, size_t payload_bytes, Checksum checksum) {
  const auto udp_bytes = static_cast<uint16_t>(8 + payload_bytes);
  const auto pseudo_header_sum = static_cast<uint16_t>(
      (kSender.ip >> 16) + (to.ip >> 16) + (kSender.ip + to.ip) + IPPROTO_UDP + udp_bytes);
  // A finished checksum is patched without being checked, so any other value will do for one.
  const uint16_t udp_checksum = pseudo_header_sum + (checksum == Checksum::kFinished ? 1 : 0);
  Bytes frame;
  Writer write(frame);
  write(MacAddress{}, MacAddress{}, uint16_t{ETHERTYPE_IP});
  write(uint16_t{0x4500}, static_cast<uint16_t>(20 + udp_bytes), uint32_t{IP_DF}, uint8_t{IPDEFTTL},
        uint8_t{IPPROTO_UDP}, uint16_t{0}, kSender.ip, to.ip);
  write(kSender.port, to.port, udp_bytes, udp_checksum);
  const size_t payload_offset = frame.size();
  write(uint16_t{STAMPEDE_MAGIC}, uint8_t{STAMPEDE_VERSION}, uint8_t{1}, kGroup);
  frame.resize(payload_offset + payload_bytes);
  return frame;
}

void print_median(const char* label, int program, const Bytes& frame, xdp_action expected) {
  std::array<uint32_t, kRuns> nanoseconds{};
  for (uint32_t& each : nanoseconds) {
    bpf_test_run_opts run{sizeof run};
    run.data_in = frame.data();
    run.data_size_in = frame.size();
    run.repeat = kPacketsPerRun;
    or_throw(bpf_prog_test_run_opts(program, &run), "BPF_PROG_TEST_RUN failed");
    if (run.retval != expected) throw std::runtime_error(std::string("wrong verdict: ") + label);
    each = run.duration;
  }
  std::sort(nanoseconds.begin(), nanoseconds.end());
  std::printf("%-56s %4u ns\n", label, nanoseconds[kRuns / 2]);
}

}  // namespace

void print_xdp_benchmark() {
  XdpPath path({"bench_in", "bench_out"});
  path.add_link("lo");  // A test run's packets appear to arrive there.
  const GroupMember member{kSender, {}, "lo"};
  Sequencer(path).program(
      {kGroup, Epoch{1}, {1, 2, 3}, 1, kGroupAddress, {member, member, member}});

  const int in = path.program_fd("bench_in");
  const Bytes small = make_frame(kGroupAddress, STAMPEDE_HEADER_BYTES, Checksum::kFinished);
  const Bytes full = make_frame(kGroupAddress, kDefaultPacketBytes, Checksum::kFinished);
  std::printf("Median of %d runs of %d packets, for each packet:\n", kRuns, kPacketsPerRun);
  print_median("stamp 64 B", in, small, XDP_REDIRECT);
  print_median("stamp 1,472 B", in, full, XDP_REDIRECT);
  print_median("stamp 1,472 B and finish an offloaded checksum (veth)", in,
               make_frame(kGroupAddress, kDefaultPacketBytes, Checksum::kOffloaded), XDP_REDIRECT);
  print_median("address one copy", path.program_fd("bench_out"), full, XDP_PASS);
  print_median("pass other traffic", path.program_fd("stampede_in"),
               make_frame(kSender, kDefaultPacketBytes, Checksum::kFinished), XDP_PASS);
  if (path.next_number(kGroup) != 1 + 3 * kRuns * kPacketsPerRun) {
    throw std::runtime_error("some packets were not stamped");
  }
}

}  // namespace stampede
