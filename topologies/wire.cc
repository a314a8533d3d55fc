// Links that lose and delay packets, for kernels without netem and for frames that XDP redirects
// past every qdisc.
//
//   stampede-wire LOSS_PERCENT DELAY_US frames HOST_SIDE SWITCH_SIDE [HOST_SIDE SWITCH_SIDE]...
//   stampede-wire LOSS_PERCENT DELAY_US datagrams LISTEN TARGET [LISTEN TARGET]...
//
// `frames` joins pairs of interfaces. It loses frames both ways and delays those that leave the
// host, so a trip between two hosts is delayed once. `datagrams` relays UDP, and needs no
// privilege.
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/socket.h>

#include <deque>
#include <random>
#include <vector>

#include "host/program.h"
#include "host/transport/poller.h"
#include "host/transport/udp_address.h"
#include "topologies/udp_batch.h"

namespace stampede {
namespace {

constexpr size_t kMaxLanes = 8 * sizeof(Poller::Flags);
constexpr size_t kMaxHeldBytes = 64 << 20;  // Past this, packets are dropped as by a full queue.
constexpr size_t kBurst = 64;
constexpr int kSocketBufferBytes = 8 << 20;

void set_option(int fd, int level, int option, int value) {
  or_throw(setsockopt(fd, level, option, &value, sizeof(value)), "cannot set a socket option");
}

template <class Address>
void bind_to(int fd, const Address& address, const std::string& name) {
  or_throw(bind(fd, reinterpret_cast<const sockaddr*>(&address), sizeof(address)),
           "cannot bind to " + name);
}

Descriptor open_interface(const std::string& name) {
  Descriptor fd(or_throw(socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK, 0), "no packet socket"));
  // The virtio header carries a checksum that is still to be offloaded across the wire.
  set_option(fd.get(), SOL_PACKET, PACKET_VNET_HDR, 1);
  set_option(fd.get(), SOL_PACKET, PACKET_IGNORE_OUTGOING, 1);
  set_option(fd.get(), SOL_SOCKET, SO_RCVBUFFORCE, kSocketBufferBytes);
  set_option(fd.get(), SOL_SOCKET, SO_SNDBUFFORCE, kSocketBufferBytes);
  sockaddr_ll address{};
  address.sll_family = AF_PACKET;
  address.sll_protocol = htons(ETH_P_ALL);
  address.sll_ifindex = static_cast<int>(if_nametoindex(name.c_str()));
  if (address.sll_ifindex == 0) throw std::invalid_argument("no interface is named " + name);
  bind_to(fd.get(), address, name);
  return fd;
}

Descriptor open_udp() {
  return Descriptor(or_throw(socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0), "no UDP socket"));
}

class Wire {
 public:
  Wire(double loss_percent, Micros delay_us)
      : lost_below_(loss_percent / 100 * 0x1p64), delay_us_(delay_us) {}

  void join_interfaces(const std::string& host_side, const std::string& switch_side) {
    const int host = keep(open_interface(host_side));
    const int network = keep(open_interface(switch_side));
    add({host, network, delay_us_ > 0, true});
    add({network, host, false, true});
  }

  void relay(const std::string& listen, const std::string& target) {
    const int from = keep(open_udp());
    set_option(from, SOL_SOCKET, SO_RCVBUF, kSocketBufferBytes);
    bind_to(from, UdpAddress::parse(listen).to_socket(), listen);
    const int to = keep(open_udp());
    const sockaddr_in address = UdpAddress::parse(target).to_socket();
    or_throw(connect(to, reinterpret_cast<const sockaddr*>(&address), sizeof(address)),
             "cannot relay to " + target);
    add({from, to, delay_us_ > 0, false});
  }

  [[noreturn]] void run() {
    for (;;) {
      const Micros deadline = held_.empty() ? kNever : held_.front().due;
      const Poller::Flags readable = poller_.wait(monotonic_us(), deadline);
      for (size_t i = 0; i < lanes_.size(); ++i) {
        if (readable >> i & 1) drain(lanes_[i]);
      }
      release(monotonic_us());
    }
  }

 private:
  // One direction of one link.
  struct Lane {
    int from;
    int to;
    bool delayed;
    bool frames;
  };

  struct Held {
    Micros due;
    int to;
    Bytes packet;
  };

  int keep(Descriptor fd) { return sockets_.emplace_back(std::move(fd)).get(); }

  void add(const Lane& lane) {
    if (lanes_.size() == kMaxLanes) throw std::invalid_argument("too many links");
    poller_.watch(lane.from, Poller::Flags{1} << lanes_.size());
    lanes_.push_back(lane);
  }

  // How much is left of what the buffer holds.
  size_t surviving(const Lane& lane, size_t size) {
    const auto lost = [this] { return static_cast<double>(random_()) < lost_below_; };
    auto batch = lane.frames ? UdpBatch::in(buffer_.data(), size) : std::nullopt;
    if (batch) return batch->thin(lost);
    return lost() ? 0 : size;
  }

  // A send that fails is one more lost packet, so no result of send() is checked.
  void drain(const Lane& lane) {
    for (size_t i = 0; i < kBurst; ++i) {
      const ssize_t received = recv(lane.from, buffer_.data(), buffer_.size(), 0);
      if (received < 0) return;
      const size_t size = surviving(lane, received);
      if (size == 0) continue;
      if (!lane.delayed) {
        send(lane.to, buffer_.data(), size, 0);
      } else if (held_bytes_ < kMaxHeldBytes) {
        held_.push_back({monotonic_us() + delay_us_, lane.to, {&buffer_[0], &buffer_[size]}});
        held_bytes_ += sizeof(Held) + size;
      }
    }
  }

  void release(Micros now) {
    for (; !held_.empty() && held_.front().due <= now; held_.pop_front()) {
      const Held& next = held_.front();
      send(next.to, next.packet.data(), next.packet.size(), 0);
      held_bytes_ -= sizeof(Held) + next.packet.size();
    }
  }

  std::mt19937_64 random_{std::random_device{}()};
  double
      lost_below_;  // Of random_'s draws. std::bernoulli_distribution takes a logarithm for each.
  Micros delay_us_;
  Poller poller_;
  std::vector<Descriptor> sockets_;
  std::vector<Lane> lanes_;
  std::deque<Held> held_;  // By rising `due`, since the delay is constant.
  size_t held_bytes_ = 0;
  Bytes buffer_ = Bytes(1 << 17);
};

[[noreturn]] void run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 5 || arguments.size() % 2 == 0 ||
      (arguments[2] != "frames" && arguments[2] != "datagrams")) {
    throw std::invalid_argument("expected LOSS_PERCENT DELAY_US frames|datagrams FROM TO...");
  }
  Wire wire(std::stod(arguments[0]), std::stoull(arguments[1]));
  for (size_t i = 3; i < arguments.size(); i += 2) {
    if (arguments[2] == "frames") {
      wire.join_interfaces(arguments[i], arguments[i + 1]);
    } else {
      wire.relay(arguments[i], arguments[i + 1]);
    }
  }
  wire.run();
}

}  // namespace
}  // namespace stampede

int main(int argc, char** argv) {
  return stampede::run_program("stampede-wire", argc, argv, stampede::run);
}
