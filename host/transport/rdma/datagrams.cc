#include "host/transport/rdma/datagrams.h"

#include "enclave/wire/stamp.h"
#include "host/transport/poller.h"

namespace stampede::rdma {
namespace {

constexpr size_t kDatagramDepth = 2048;
constexpr uint32_t kQueueKey = 0x53544d50;

// A datagram that is larger than its buffers breaks the queue pair, and anyone can send one.
constexpr size_t kOverflowBytes = 64 << 10;

// Before each datagram the device puts 40 bytes, which end with its IPv4 header.
constexpr size_t kRoutingBytes = sizeof(ibv_grh);
constexpr size_t kDestinationIpOffset = kRoutingBytes - 4;

// A sender's own device, or a switch that floods, also delivers the group's packets as they were
// before the sequencer.
bool is_unstamped_copy(const uint8_t* slot, size_t packet_bytes) {
  return IN_MULTICAST(load_be<uint32_t>(slot + kDestinationIpOffset)) &&
         packet_bytes >= STAMPEDE_HEADER_BYTES && stampede_is_unstamped(slot + kRoutingBytes);
}

}  // namespace

Datagrams::Datagrams(const Device& device, TransportCounters& counters)
    : device_(device),
      counters_(counters),
      receive_slot_bytes_(kRoutingBytes + device.mtu_bytes()),
      domain_(device),
      outgoing_(domain_.make_region(kDatagramDepth * device.mtu_bytes(), 0)),
      incoming_(domain_.make_region(kDatagramDepth * receive_slot_bytes_, IBV_ACCESS_LOCAL_WRITE)),
      overflow_(domain_.make_region(kOverflowBytes, IBV_ACCESS_LOCAL_WRITE)),
      routes_([this](uint32_t ip) { return resolve(ip); }),
      client_routes_([this](uint32_t ip) { return resolve(ip); }),
      pair_(device, domain_, IBV_QPT_UD, kDatagramDepth, counters) {
  if (!start()) throw std::runtime_error("the RDMA device refused a datagram queue pair");
}

Datagrams::~Datagrams() {
  if (joined_) ibv_detach_mcast(pair_.get(), &*joined_, 0);
}

bool Datagrams::start() {
  ibv_qp_attr initial{};
  initial.port_num = device_.port();
  initial.qkey = kQueueKey;
  if (!pair_.move_to(IBV_QPS_INIT, initial, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY)) {
    return false;
  }
  for (uint64_t slot = 0; slot < kDatagramDepth; ++slot) offer(slot);
  pair_.post();
  return !pair_.broken() && pair_.move_to(IBV_QPS_RTR) &&
         pair_.move_to(IBV_QPS_RTS, {}, IBV_QP_SQ_PSN);
}

void Datagrams::join(uint32_t group_ip) {
  const ibv_gid group = Device::gid_of(group_ip);
  if (const int error = ibv_attach_mcast(pair_.get(), &group, 0)) {
    throw std::system_error(error, std::generic_category(), "cannot join the RDMA multicast group");
  }
  joined_ = group;
}

void Datagrams::offer(uint64_t slot) {
  pair_.queue_receive(slot, incoming_.piece(slot * receive_slot_bytes_, receive_slot_bytes_),
                      overflow_.piece(0, kOverflowBytes));
}

Owned<ibv_ah> Datagrams::resolve(uint32_t ip) const {
  ibv_ah_attr path = device_.path_to(ip);
  return {ibv_create_ah(domain_.get(), &path), ibv_destroy_ah};
}

bool Datagrams::reply(Endpoint to, ByteView packet) {
  return !IN_MULTICAST(to.ip) && send(client_routes_, to, packet);
}

bool Datagrams::send(Table& routes, Endpoint to, ByteView packet) {
  if (!pair_.has_room()) return false;
  ibv_ah* route = routes.find(to.ip, {pair_.queued() + 1, pair_.completed()}, monotonic_us());
  if (route == nullptr) return false;
  const size_t offset = pair_.queued() % kDatagramDepth * device_.mtu_bytes();
  std::memcpy(&outgoing_.bytes[offset], packet.data(), packet.size());
  ibv_send_wr& request = pair_.queue_send(outgoing_.piece(offset, packet.size()));
  request.opcode = IBV_WR_SEND;
  request.wr.ud = {route, to.queue_pair, kQueueKey};
  return true;
}

void Datagrams::receive(std::vector<ReceivedPacket>& packets) {
  if (pair_.broken()) {
    ++counters_.datagram_resets;
    pair_.reset();  // Not replaced: its number is this end's address.
    if (!start())
      throw std::system_error(EIO, std::generic_category(), "the RDMA device has failed");
  } else {
    for (const uint64_t slot : lent_slots_) offer(slot);
    pair_.post();
  }
  lent_slots_.clear();
  for (const ibv_wc& arrival : pair_.take_arrivals()) {
    lent_slots_.push_back(arrival.wr_id);
    uint8_t* slot = &incoming_.bytes[arrival.wr_id * receive_slot_bytes_];
    const size_t size = std::min<size_t>(arrival.byte_len, receive_slot_bytes_) - kRoutingBytes;
    if (!is_unstamped_copy(slot, size)) packets.push_back({slot + kRoutingBytes, size});
  }
}

}  // namespace stampede::rdma
