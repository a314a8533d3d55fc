// The least that a replicated request can cost: our transport and a sequencer, with no encryption,
// log or store.
//
//   stampede-echo answer|listen ADDRESS
//   stampede-echo ask ADDRESS GROUP_ADDRESS GROUP ANSWERS VALUE_BYTES IN_FLIGHT WARMUP SECONDS
//
// `ask` sends one request a packet to the group, and counts it done after ANSWERS answers. A server
// that only listens stands for a replica outside the fast set.
#include <sched.h>

#include <cinttypes>
#include <cstdio>

#include "enclave/wire/header.h"
#include "host/client/cli/tally.h"
#include "host/program.h"
#include "host/transport/poller.h"
#include "host/transport/udp_transport.h"

namespace stampede {
namespace {

// Behind the header: where to answer, and a ticket, which is a request's place and its number.
constexpr size_t kAddressOffset = kHeaderBytes;
constexpr size_t kTicketOffset = kAddressOffset + sizeof(uint64_t);
constexpr size_t kAnswerBytes = kTicketOffset + sizeof(uint64_t);
constexpr Micros kRetryUs = 20'000;

class Endpoint {
 public:
  explicit Endpoint(const UdpOptions& options) : transport_(make_udp_transport(options)) {
    poller_.watch(transport_->fd(), 1);
  }

  Transport* operator->() { return transport_.get(); }

  const std::vector<ReceivedPacket>& exchange(Micros now, Micros deadline) {
    transport_->flush();
    if (transport_->may_sleep()) poller_.wait(now, deadline);
    return transport_->receive();
  }

 private:
  const std::unique_ptr<Transport> transport_;
  Poller poller_;
};

[[noreturn]] void serve(UdpAddress listen, bool answers) {
  Endpoint endpoint({listen});
  const sched_param no_priority{};
  sched_setscheduler(0, SCHED_BATCH, &no_priority);  // As a replica does.
  for (;;) {
    for (const ReceivedPacket& packet : endpoint.exchange(0, kNever)) {
      if (!answers || packet.size < kAnswerBytes) continue;
      endpoint->send(client_peer(load_be<uint64_t>(packet.data + kAddressOffset)),
                     {packet.data, kAnswerBytes});
    }
  }
}

class Asker {
 public:
  Asker(const UdpOptions& options, GroupId group, size_t answers, size_t value_bytes,
        size_t in_flight)
      : endpoint_(options), answers_(answers), open_(in_flight) {
    Header header;
    header.kind = PacketKind::kOrdered;
    header.group = group;
    request_ = encode(header);
    request_.resize(kAnswerBytes + value_bytes);
    store_be(&request_[kAddressOffset], endpoint_->address());
  }

  Tally run(Micros warmup_us, Micros length_us) {
    const Micros start = monotonic_us() + warmup_us;
    tally_ = Tally(start, start + length_us);
    for (size_t place = 0; place < open_.size(); ++place) begin(place, monotonic_us());
    ask_until(start);
    std::fputs("measuring\n", stderr);
    ask_until(tally_.end());
    return tally_;
  }

 private:
  struct Open {
    uint32_t number = 0;
    size_t answers = 0;
    Micros began = 0;
  };

  void begin(size_t place, Micros now) {
    Open& open = open_[place];
    open = {open.number + 1, 0, now};
    store_be(&request_[kTicketOffset], uint64_t{place} << 32 | open.number);
    endpoint_->send(group_peer(), request_);
  }

  void take(const ReceivedPacket& packet, Micros now) {
    if (packet.size != kAnswerBytes) return;
    const auto ticket = load_be<uint64_t>(packet.data + kTicketOffset);
    const size_t place = ticket >> 32;
    if (place >= open_.size() || open_[place].number != static_cast<uint32_t>(ticket)) return;
    if (++open_[place].answers < answers_) return;
    tally_.succeeded(open_[place].began, now, true);
    begin(place, now);
  }

  void replace_lost(Micros now) {
    for (size_t place = 0; place < open_.size(); ++place) {
      if (now < open_[place].began + kRetryUs) continue;
      tally_.failed(now);
      begin(place, now);
    }
    check_at_ = now + kRetryUs;
  }

  void ask_until(Micros end) {
    for (Micros now = monotonic_us(); now < end;) {
      if (now >= check_at_) replace_lost(now);
      const auto& packets = endpoint_.exchange(now, std::min(end, check_at_));
      now = monotonic_us();
      for (const ReceivedPacket& packet : packets) take(packet, now);
    }
  }

  Endpoint endpoint_;
  const size_t answers_;
  std::vector<Open> open_;
  Bytes request_;
  Tally tally_;
  Micros check_at_ = 0;
};

void run(const std::vector<std::string>& words) {
  if (words.size() == 2 && (words[0] == "answer" || words[0] == "listen")) {
    serve(UdpAddress::parse(words[1]), words[0] == "answer");
  }
  if (words.size() != 9 || words[0] != "ask") {
    throw std::invalid_argument("expected answer, listen or ask: see bench/echo.cc");
  }
  const size_t in_flight = std::stoul(words[6]);
  const double seconds = std::stod(words[8]);
  Asker asker({UdpAddress::parse(words[1]), UdpAddress::parse(words[2])},
              static_cast<GroupId>(std::stoul(words[3])), std::stoul(words[4]),
              std::stoul(words[5]), in_flight);
  const Tally tally =
      asker.run(static_cast<Micros>(std::stod(words[7]) * 1e6), static_cast<Micros>(seconds * 1e6));
  std::printf(R"({"clients":%zu,"ops_per_s":%f,"errors":%)" PRIu64 R"(,"p50_us":%)" PRIu64
              R"(,"p99_us":%)" PRIu64 "}\n",
              in_flight, static_cast<double>(tally.total().ops) / seconds, tally.total().errors,
              tally.latencies().quantile(0.5), tally.latencies().quantile(0.99));
}

}  // namespace
}  // namespace stampede

int main(int argc, char** argv) {
  return stampede::run_program("stampede-echo", argc, argv, stampede::run);
}
