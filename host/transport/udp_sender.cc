#include "host/transport/udp_sender.h"

#include <netinet/udp.h>

#include <algorithm>
#include <cerrno>

#include "host/transport/padding.h"

namespace stampede {
namespace {

constexpr size_t kQueuePackets = 256;

// The kernel's limits on one run.
constexpr size_t kMaxRunPackets = 64;
constexpr size_t kMaxRunBytes = 65'507;

// Padding saves the kernel's work and spends the link's: it may add this much and as much again as
// the run's own bytes.
constexpr size_t kFreePaddingBytes = 4096;

bool kernel_can_segment(int socket) {
  const int none = 0;
  return setsockopt(socket, SOL_UDP, UDP_SEGMENT, &none, sizeof none) == 0;
}

}  // namespace

UdpSender::UdpSender(int socket, size_t packet_bytes, TransportCounters& counters)
    : socket_(socket),
      packet_bytes_(packet_bytes),
      counters_(counters),
      max_run_packets_(kernel_can_segment(socket) ? kMaxRunPackets : 1),
      buffer_(kQueuePackets * packet_bytes),
      pieces_(kQueuePackets) {
  queue_.reserve(kQueuePackets);
  runs_.reserve(kQueuePackets);
  messages_.reserve(kQueuePackets);
}

void UdpSender::queue(UdpAddress to, ByteView packet) {
  if (queue_.size() == kQueuePackets) flush();
  const size_t offset = queue_.size() * packet_bytes_;
  std::memcpy(&buffer_[offset], packet.data(), packet.size());
  queue_.push_back({to.pack(), static_cast<uint32_t>(offset), static_cast<uint16_t>(packet.size()),
                    padding::can_pad(packet)});
}

void UdpSender::flush() {
  if (queue_.empty()) return;
  // The peer of the first packet goes first: as a rule it is the one that waits.
  const uint64_t first_peer = queue_.front().to;
  std::sort(queue_.begin(), queue_.end(), [first_peer](const Queued& a, const Queued& b) {
    return std::pair(a.to ^ first_peer, a.offset) < std::pair(b.to ^ first_peer, b.offset);
  });
  for (size_t next = 0; next < queue_.size(); next += runs_.back().count) {
    runs_.push_back(longest_run(next));
  }
  for (Run& run : runs_) messages_.push_back({describe(run), 0});
  transmit();
  queue_.clear();
  runs_.clear();
  messages_.clear();
}

UdpSender::Run UdpSender::longest_run(size_t first) const {
  const Queued& head = queue_[first];
  Run run{first, 1, head.size, UdpAddress::unpack(head.to).to_socket()};
  if (!head.can_pad) return run;
  size_t own_bytes = head.size;
  for (; run.count < max_run_packets_ && first + run.count < queue_.size(); ++run.count) {
    const Queued& next = queue_[first + run.count];
    const uint16_t segment_bytes = std::max(run.segment_bytes, next.size);
    const size_t wire_bytes = run.count * segment_bytes + next.size;
    own_bytes += next.size;
    if (next.to != head.to || !next.can_pad || wire_bytes > kMaxRunBytes ||
        wire_bytes > 2 * own_bytes + kFreePaddingBytes) {
      break;
    }
    run.segment_bytes = segment_bytes;
  }
  return run;
}

msghdr UdpSender::describe(Run& run) {
  const size_t last = run.first + run.count - 1;
  for (size_t i = run.first; i <= last; ++i) {
    uint8_t* packet = &buffer_[queue_[i].offset];
    pieces_[i] = {packet, i == last ? queue_[i].size : run.segment_bytes};
    padding::add(packet, queue_[i].size, pieces_[i].iov_len);
  }
  msghdr message{&run.address, sizeof run.address, &pieces_[run.first], run.count};
  if (run.count > 1) {
    const cmsghdr header{CMSG_LEN(sizeof run.segment_bytes), SOL_UDP, UDP_SEGMENT};
    std::memcpy(run.control.data(), &header, sizeof header);
    std::memcpy(&run.control[CMSG_LEN(0)], &run.segment_bytes, sizeof run.segment_bytes);
    message.msg_control = run.control.data();
    message.msg_controllen = run.control.size();
  }
  return message;
}

void UdpSender::transmit() {
  for (size_t next = 0; next < runs_.size();) {
    ++counters_.send_calls;
    int sent = sendmmsg(socket_, &messages_[next], runs_.size() - next, 0);
    if (sent > 0) {
      counters_.runs_sent += sent;
      for (; sent > 0; --sent) counters_.packets_sent += runs_[next++].count;
      continue;
    }
    // The error is the first run's alone. EIO: the device cannot segment. EINVAL or EMSGSIZE: the
    // path's MTU is below the segment, and only single datagrams can be fragmented.
    if (runs_[next].count > 1 && (errno == EIO || errno == EINVAL || errno == EMSGSIZE)) {
      if (errno == EIO) max_run_packets_ = 1;
      send_one_by_one(runs_[next], messages_[next].msg_hdr);
    } else {
      counters_.packets_dropped += runs_[next].count;
    }
    ++next;
  }
}

void UdpSender::send_one_by_one(const Run& run, msghdr message) {
  message.msg_controllen = 0;
  message.msg_iovlen = 1;
  for (size_t i = run.first; i < run.first + run.count; ++i) {
    message.msg_iov = &pieces_[i];
    ++counters_.send_calls;
    if (sendmsg(socket_, &message, 0) < 0) {
      ++counters_.packets_dropped;
    } else {
      ++counters_.packets_sent;
      ++counters_.runs_sent;
    }
  }
}

}  // namespace stampede
